import base64
import io
import random

import pytest
from PIL import Image as Pillow

from support.images import picture
from tenon.core.images import MOST_IMAGE_BYTES
from tenon.core.messages import Image
from tenon.models.images import fitted


def image(data):
    return Image("image/png", base64.b64encode(data).decode())


def opened(image):
    return Pillow.open(io.BytesIO(base64.b64decode(image.data)))


@pytest.mark.parametrize("kind", ["png", "jpeg", "gif", "webp"])
def test_an_image_that_fits_keeps_its_bytes_and_is_typed_by_them(kind):
    given = image(picture(2000, 10, kind))
    assert fitted(given) == Image(f"image/{kind}", given.data)


def test_a_tall_image_keeps_its_proportions():
    assert opened(fitted(image(picture(900, 9000)))).size == (200, 2000)


def test_a_heavy_image_is_encoded_again():
    Pillow.frombytes("RGB", (1200, 1200), random.Random(0).randbytes(1200 * 1200 * 3)).save(
        output := io.BytesIO(), "png"
    )
    light = fitted(image(output.getvalue()))
    assert output.tell() > MOST_IMAGE_BYTES >= len(base64.b64decode(light.data))
    assert (light.media_type, opened(light).format) == ("image/jpeg", "JPEG")


async def test_attachments_and_mentions_are_fitted_too(project, service, drive):
    project.write("tall.png", picture(40, 4000))
    service.script("Done.")
    driver = drive()
    await driver.run("See @tall.png", attachments=(image(picture(4000, 40)),))
    sent = [one["source"] for one in service.last.messages[0]["content"] if one["type"] == "image"]
    assert [opened(Image(one["media_type"], one["data"])).size for one in sent] == [(2000, 20), (20, 2000)]


def test_what_is_no_image_is_left_out():
    assert fitted(image(b"only words")) is None
