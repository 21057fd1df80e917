"""Makes an image one that every service takes."""

import asyncio
import base64
import io
from dataclasses import replace

from tenon.core.images import MOST_IMAGE_BYTES, image_type
from tenon.core.messages import Image
from tenon.core.results import ToolOutcome

LONGEST_SIDE = 2000  # pixels; Anthropic's limit once a request holds over 20 images


async def with_fitted_images(result: ToolOutcome) -> ToolOutcome:
    if not result.images:
        return result
    images = [await asyncio.to_thread(fitted, image) for image in result.images]
    note = "" if all(images) else "\n[An image was left out: it is damaged or too large.]"
    return replace(result, text=result.text + note, images=tuple(filter(None, images)))


def fitted(image: Image) -> Image | None:
    """Return the image within the limits, or None if it is no image or cannot be made to fit.

    This blocks, so call it in a thread.
    """
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        data = base64.b64decode(image.data)
    except ValueError:
        return None
    media_type = image_type(data)
    original = Image(media_type, image.data) if media_type and len(data) <= MOST_IMAGE_BYTES else None
    try:
        with Pillow.open(io.BytesIO(data)) as opened:
            if original and max(opened.size) <= LONGEST_SIDE:
                return original
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except Pillow.DecompressionBombError:
        return None
    except (OSError, ValueError, SyntaxError):
        return original  # The service may read what Pillow cannot.
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture).convert("RGB")
    for kind in ("png", "jpeg"):  # PNG keeps a screenshot's text sharp.
        output = io.BytesIO()
        flat.save(output, kind)
        if output.tell() <= MOST_IMAGE_BYTES:
            return Image(f"image/{kind}", base64.b64encode(output.getvalue()).decode())
    return None
