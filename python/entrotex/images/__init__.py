"""Reading images, masks and data sets, and cutting images into samples."""
