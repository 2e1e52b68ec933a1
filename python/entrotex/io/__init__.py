"""Files to images and masks, one module for each family of formats."""
