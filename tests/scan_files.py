"""Write small scans in every format. SimpleITK and highdicom do it wherever they can."""

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

PATIENT = "Quixote^Zebedee"
AXIAL, SAGITTAL, CORONAL = (1, 0, 0, 0, 1, 0), (0, 1, 0, 0, 0, -1), (1, 0, 0, 0, 0, -1)
ORIGIN, SPACING = (-20.0, 13.5, 40.0), (2.5, 0.8, 0.8)


def voxels(shape=(6, 9, 11), dtype=np.int16):
    low, high = (0, 200) if np.dtype(dtype).itemsize == 1 else (0, 2000)
    return np.random.default_rng(5).integers(low, high, shape).astype(dtype)


def itk(values, spacing=SPACING, origin=ORIGIN):
    image = sitk.GetImageFromArray(values, isVector=values.ndim > len(spacing))
    image.SetSpacing(spacing[::-1])
    image.SetOrigin(origin[: len(spacing)])
    return image


def save(image, path, compress=False):
    sitk.WriteImage(image, path, compress)
    return path


def array_of(image):
    return sitk.GetArrayFromImage(image)


def itk_series(folder):
    return sitk.ReadImage(sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder)))


def item(**tags):
    dataset = Dataset()
    for keyword, value in tags.items():
        setattr(dataset, keyword, value)
    return dataset


def dicom(kind=uid.CTImageStorage, **tags):
    dataset = item(SOPClassUID=kind, SOPInstanceUID="1.2.3.9", StudyInstanceUID="1.2.3")
    dataset.update(item(SeriesInstanceUID="1.2.3.1", FrameOfReferenceUID="1.2.3.2", Modality="CT"))
    dataset.update(item(PatientName=PATIENT, PatientID="Zebedee7", PatientBirthDate="19500102"))
    dataset.update(item(PatientSex="M", StudyID="1", StudyDate="", StudyTime=""))
    dataset.update(item(AccessionNumber="", **tags))
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return dataset


def picture(values, colours="MONOCHROME2", bits=None, **tags):
    dataset = dicom(**tags)
    dataset.set_pixel_data(
        values, colours, bits or 8 * values.itemsize, generate_instance_uid=False
    )
    return dataset


def write(dataset, path):
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def decimals(numbers):
    return [f"{number:.6f}" for number in np.ravel(numbers)]


def series(folder, values, cosines=AXIAL, heights=None, shift=0.0, prefix="", **tags):
    """Write slices under shuffled names with no suffix. `shift` slides each along its columns."""
    along, down = np.reshape(cosines, (2, 3))
    heights = SPACING[0] * np.arange(len(values)) if heights is None else heights
    names = np.random.default_rng(1).permutation(len(values))
    for k, (plane, height) in enumerate(zip(values, heights, strict=True)):
        position = ORIGIN + height * (np.cross(along, down) + shift * down)
        dataset = picture(plane, InstanceNumber=k + 1, SliceThickness=SPACING[0])
        dataset.SOPInstanceUID = f"1.2.3.{len(prefix) + 4}.{k + 1}"
        dataset.PixelSpacing, dataset.ImagePositionPatient = list(SPACING[1:]), decimals(position)
        dataset.ImageOrientationPatient = decimals(cosines)
        dataset.update(item(**{key: v(k) if callable(v) else v for key, v in tags.items()}))
        write(dataset, folder / f"{prefix}IM{names[k]}")
    return folder


def rtstruct(path, structures):
    """Write (name, outlines) pairs, each outline being points in millimetres."""
    names, contours = [], []
    for number, (name, outlines) in enumerate(structures, 1):
        names.append(item(ROINumber=number, ROIName=name))
        shapes = [
            item(
                ContourGeometricType="CLOSED_PLANAR" if len(points) > 1 else "POINT",
                NumberOfContourPoints=len(points),
                ContourData=decimals(points),
            )
            for points in outlines
        ]
        contours.append(item(ReferencedROINumber=number, ContourSequence=shapes))
    tags = {"StructureSetROISequence": names, "ROIContourSequence": contours}
    return write(dicom(uid.RTStructureSetStorage, RTROIObservationsSequence=[], **tags), path)


def rectangle(k, rows, columns):
    """Outline the voxels of slice k from the first row and column up to the last, left out."""
    (top, bottom), (left, right) = np.subtract(rows, 0.5), np.subtract(columns, 0.5)
    points = [(left, top, k), (right, top, k), (right, bottom, k), (left, bottom, k)]
    return ORIGIN + np.multiply(points, SPACING[::-1])


def seg(path, folder, values, names, kind="BINARY"):
    """Write a DICOM SEG of a series, leaving empty frames out."""
    import highdicom
    from pydicom.sr.coding import Code

    sources = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda d: d.InstanceNumber)
    code = Code("85756007", "SCT", "Tissue")
    segments = [
        highdicom.seg.SegmentDescription(number, name, code, code, "MANUAL")
        for number, name in enumerate(names, 1)
    ]
    about = ("1.2.3.7", 2, "1.2.3.8", 1, "maker", "model", "1", "1")
    highdicom.seg.Segmentation(sources, values, kind, segments, *about).save_as(path)
    return path
