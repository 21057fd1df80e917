// Pasted images.
import { checkImageSize, IMAGE_TYPES } from "../src/chat/messages";
import type { ImageArgument } from "../src/protocol";
import { element } from "./dom";

/** Reads a pasted image, or rejects with a message for the user. */
export async function readImage(file: File): Promise<ImageArgument> {
  const mediaType = IMAGE_TYPES.find((type) => type === file.type);
  if (!mediaType)
    throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image. Use Attach or @ for other files.`);
  checkImageSize(file.name, file.size);
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`Cannot read ${file.name}.`));
    reader.readAsDataURL(file);
  });
  return { mediaType, data: url.slice(url.indexOf(",") + 1) };
}

export function thumbnail({ mediaType, data }: ImageArgument): HTMLElement {
  return element("img", { src: `data:${mediaType};base64,${data}`, alt: "Attached image" });
}
