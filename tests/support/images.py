import io

from PIL import Image


def picture(width, height, kind="png"):
    Image.new("RGB", (width, height), "red").save(output := io.BytesIO(), kind)
    return output.getvalue()
