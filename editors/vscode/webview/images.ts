// Pasted images.
import { IMAGE_TYPES, MAX_IMAGE_LENGTH } from "../src/chat/messages";
import type { ImageArgument } from "../src/protocol";
import { element } from "./dom";

const MAX_BYTES = (MAX_IMAGE_LENGTH / 4) * 3;

/** Reads a pasted image, or rejects with a message for the user. */
export async function readImage(file: File): Promise<ImageArgument> {
  const mediaType = IMAGE_TYPES.find((type) => type === file.type);
  if (!mediaType)
    throw new Error(`${file.name} is not a PNG, JPEG, GIF or WebP image. Name other files with @.`);
  if (!file.size) throw new Error(`${file.name} is empty.`);
  if (file.size > MAX_BYTES)
    throw new Error(
      `${file.name} has ${(file.size / 1e6).toFixed(2)} MB, and the limit is ${MAX_BYTES / 1e6} MB. Crop it or scale it down.`,
    );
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
