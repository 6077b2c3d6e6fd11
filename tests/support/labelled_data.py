"""Drawn labelled data, written in the layouts that `edge-convert` reads."""

from dataclasses import replace

from PIL import Image, ImageDraw, ImageFilter

from edge.imaging.crops import crop_nucleus
from edge.imaging.scaling import rescale
from edge.imaging.synthetic import UM_PER_PX

COARSE_UM_PER_PX = 2 * UM_PER_PX
HASH = "02c7fb946ad5c5e5f9c1e1178c21fc92"
HEADER = "image_id,image_filename,image_doi,cell_id,bethesda_system,nucleus_x,nucleus_y"


def label_of(cell):
    return "HSIL" if cell.abnormal else "NILM"


def write_fields(folder, smears, um_per_px=UM_PER_PX):
    """In CRIC's layout, as `field0`, `field1` and so on."""
    (folder / "images").mkdir(parents=True)
    rows, factor = [HEADER], UM_PER_PX / um_per_px
    for number, smear in enumerate(smears):
        name = f"field{number}.jpg"
        Image.fromarray(rescale(smear.pixels, factor)).save(folder / "images" / name, quality=92)
        for cell in smear.cells:
            x, y = int(cell.x * factor), int(cell.y * factor)
            rows.append(f"{number},{name},,{len(rows)},{label_of(cell)},{x},{y}")
    (folder / "classifications.csv").write_text("\n".join(rows))
    return folder


def write_cells(folder, smears, um_per_px=UM_PER_PX):
    """In class folders, named after the fields of `write_fields`."""
    for number, smear in enumerate(smears):
        for cell in smear.cells:
            path = folder / label_of(cell) / f"field{number}_{cell.x}_{cell.y}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            crop = crop_nucleus(smear.pixels, cell.x, cell.y, 24, UM_PER_PX)
            Image.fromarray(rescale(crop, UM_PER_PX / um_per_px)).save(path)
    return folder


def write_slides(folder, slides):
    """`slides` maps a path such as `NILM/a` to its smears."""
    for name, smears in slides.items():
        (folder / name).mkdir(parents=True)
        for number, smear in enumerate(smears):
            Image.fromarray(smear.pixels).save(folder / name / f"{number}.jpg", quality=92)
    return folder


def write_masked(folder, smears):
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True)
    for number, smear in enumerate(smears):
        mask = Image.new("L", smear.pixels.shape[1::-1])
        for cell in smear.cells:
            ImageDraw.Draw(mask).circle((cell.x, cell.y), 26 if cell.abnormal else 12, 255)
        mask.save(folder / "masks" / f"{number}.png")
        Image.fromarray(smear.pixels).save(folder / "images" / f"{number}.jpg", quality=92)
    return folder


def blurred(field, folder):
    """A copy of the field in `folder`, so far out of focus that the rig rejects it."""
    path = folder / field.path.name
    with Image.open(field.path) as image:
        image.filter(ImageFilter.GaussianBlur(3 / field.um_per_px)).save(path)
    return replace(field, path=path)


def tree(root, *names):
    """Files that are no pictures, for what goes by names alone. Each holds its own name."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())
    return root


def field_tree(root, *stems):
    """Such files as fields, each with one normal and one abnormal nucleus."""
    rows = (f"0,{stem}.png,,0,{nucleus}" for stem in stems for nucleus in ("NILM,1,2", "HSIL,5,6"))
    tree(root, *(f"{stem}.png" for stem in stems))
    (root / "classifications.csv").write_text("\n".join([HEADER, *rows]))
    return root


def cell_tree(root, *slides):
    """Such files as cells, with one normal and one abnormal in each slide's folder."""
    return tree(root, *(f"{label}/{slide}/1.png" for slide in slides for label in ("NILM", "HSIL")))
