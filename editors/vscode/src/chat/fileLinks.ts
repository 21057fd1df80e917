// Reads the ways in which models link to a file. The web view imports this too.

export interface FileLink {
  path: string;
  /** From 1. */
  line: number;
}

/** Returns undefined for a link whose scheme is not `file`, and for a file on another machine. */
export function fileLink(link: string): FileLink | undefined {
  const [, name = "", afterColon, afterHash] =
    /^([^#]*?)(?::(\d+)(?:[:-]\d+)?)?(?:#(?:L?(\d+))?.*)?$/.exec(link) ?? [];
  let path;
  try {
    path = decodeURIComponent(name.replace(/^file:\/\/(?=\/)/i, "")).replace(/^\/(?=[a-z]:[\\/])/i, "");
  } catch {
    return undefined;
  }
  if (!path || /^(?:[a-z][\w+.-]+:|[\\/]{2})/i.test(path)) return undefined;
  return { path, line: Math.max(Number(afterColon ?? afterHash ?? 1), 1) };
}
