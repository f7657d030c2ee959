// TextEncoder and TextDecoder for UTF-8, which QuickJS lacks and many libraries use.

/** One character of UTF-8, or else as much of one as the bytes give, as `%XX` for each byte. */
const CHARACTER = (() => {
  const tail = "%[89ab].";
  const [three, four] = [`(?:%e0%[ab].|%ed%[89].|%e[1-9a-cef]${tail})`, `(?:%f0%[9ab].|%f4%8.|%f[1-3]${tail})`];
  const whole = `%[0-7].|%(?:c[2-9a-f]|d.)${tail}|${three}${tail}|${four}${tail}${tail}`;
  return new RegExp(`(${whole})|${three}|${four}(?:${tail})?|%..`, "g");
})();

export class Utf8Encoder {
  readonly encoding = "utf-8";

  encode(text = ""): Uint8Array {
    const escaped = encodeURIComponent(text.toWellFormed());
    const bytes = escaped.replace(/%(..)/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
    return Uint8Array.from(bytes, (byte) => byte.charCodeAt(0));
  }
}

export class Utf8Decoder {
  readonly encoding = "utf-8";
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;

  constructor(encoding = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    if (!/^utf-?8$/i.test(encoding)) throw new RangeError(`a plugin can decode only UTF-8, not ${encoding}`);
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(input: ArrayBuffer | ArrayBufferView = new ArrayBuffer(0), { stream = false } = {}): string {
    if (stream) throw new RangeError("a plugin cannot decode a stream");
    const bytes = ArrayBuffer.isView(input)
      ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength)
      : new Uint8Array(input);
    const escaped = Array.from(bytes, (byte) => `%${byte.toString(16).padStart(2, "0")}`).join("");
    const text = decodeURIComponent(
      escaped.replace(CHARACTER, (_, whole) => {
        if (!whole && this.fatal) throw new TypeError("the bytes are not UTF-8");
        return whole ?? "\ufffd";
      }),
    );
    return this.ignoreBOM ? text : text.replace(/^\ufeff/, "");
  }
}
