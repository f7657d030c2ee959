import assert from "node:assert/strict";
import { test } from "node:test";
import { describeCrash } from "../sdk/src/wasm/crash.ts";
import { Utf8Decoder, Utf8Encoder } from "../sdk/src/wasm/text.ts";

test("a crash is placed at the innermost line that is the author's", () => {
  const error = new TypeError("not a function");
  error.stack =
    "    at parse (/plugin.js:10:3)\n    at map (native)\n    at run (/plugin.js:20:5)\n    at /plugin.js:30:1\n";
  assert.equal(
    describeCrash(error, { 20: "src/a.ts:2", 30: "src/b.ts:3" }),
    "TypeError: not a function, at src/a.ts:2",
  );
  assert.equal(describeCrash(error, {}), "TypeError: not a function");
});

test("text is encoded and decoded as Node.js does it, also where it is malformed", () => {
  for (const text of ["", "a%20b", "é€😀", "\ud800x"])
    assert.deepEqual(new Utf8Encoder().encode(text), new TextEncoder().encode(text));
  const edges = [0x25, 0x80, 0x90, 0xa0, 0xbb, 0xbf, 0xc0, 0xc2, 0xe0, 0xed, 0xef, 0xf0, 0xf4, 0xf5];
  const extend = (starts: number[][]): number[][] => starts.flatMap((start) => edges.map((byte) => [...start, byte]));
  for (const sequence of extend(extend(extend(extend([[]]))))) {
    const bytes = Uint8Array.from(sequence);
    assert.equal(new Utf8Decoder().decode(bytes), new TextDecoder().decode(bytes), String(sequence));
  }
  assert.throws(() => new Utf8Decoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff)), TypeError);
});
