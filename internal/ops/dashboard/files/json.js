// JSON that keeps its spelling. JSON.parse rounds long numbers, reorders members
// whose names are digits and drops repeated ones, so it cannot show what was sent.

/**
 * @typedef {object} Value
 * @property {string} source exactly as it was written
 * @property {Value[]} [items] of an array
 * @property {[name: string, value: Value][]} [members] of an object
 */

/**
 * Parses text that is known to be valid JSON.
 * @param {string} text
 * @returns {Value}
 */
export function parse(text) {
  const token = /[\s,:]*("[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s,\]}]+)/y;
  /** @returns {Value | undefined} undefined at the end of an array or object */
  const next = () => {
    const first = token.exec(text)?.[1];
    if (first === undefined || first === "]" || first === "}") return undefined;
    if (first !== "[" && first !== "{") return { source: first };
    const start = token.lastIndex - 1;
    /** @type {Value[]} */
    const parts = [];
    for (let part = next(); part; part = next()) parts.push(part);
    const source = text.slice(start, token.lastIndex);
    if (first === "[") return { source, items: parts };
    return { source, members: parts.flatMap((name, i) => (i % 2 ? [] : [[textOf(name), parts[i + 1]]])) };
  };
  return next() ?? { source: "" };
}

/** @type {(value: Value | undefined, name: string) => Value | undefined} */
export const member = (value, name) => value?.members?.find(([other]) => other === name)?.[1];

/**
 * Returns a string without its quotes and escapes, and any other value as it was written.
 * @type {(value: Value | undefined) => string}
 */
export const textOf = (value) => (value?.source.startsWith('"') ? JSON.parse(value.source) : (value?.source ?? ""));

/** @type {(value: Value, margin?: string) => string} */
export function indented({ source, items, members }, margin = "\n") {
  const inner = `${margin}  `;
  const lines = items?.map((item) => indented(item, inner)) ?? members?.map(([name, value]) => `${JSON.stringify(name)}: ${indented(value, inner)}`);
  return lines?.length ? source[0] + inner + lines.join(`,${inner}`) + margin + source.at(-1) : source;
}
