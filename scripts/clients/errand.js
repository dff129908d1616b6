// The errand that every client runs: a chain of files, too long for the budget,
// that twice asks for something from a file which winnow has evicted by then.

export const greetingTask = "Say hello to the project. Start with greeting.txt and do as it says.";
export const task = "Find the release code. Start with part-1.txt and do as each file says.";
export const releaseCode = "RC-7f3a-0419-zulu";
export const answer = `The release code is ${releaseCode}.`;

const parts = 14;

/**
 * @param {string} order what the model is to do next
 * @param {number} part
 * @param {string} [middle] a line that neither a stub's head nor its tail shows
 */
function file(order, part, middle) {
  const lines = Array.from({ length: 60 }, (_, i) => `entry ${part}.${i}: shelf ${(i * 37 + part) % 101} was checked and is in order`);
  if (middle) lines.splice(30, 0, middle);
  return [`ORDER: ${order}`, ...lines].join("\n") + "\n";
}

/** @type {Map<string, string>} */
export const files = new Map();
for (let part = 1; part <= parts; part++) {
  files.set(`part-${part}.txt`, file(`read part-${part + 1}.txt`, part));
}
files.set("greeting.txt", "ORDER: greet\n");
files.set("part-2.txt", file("read part-3.txt", 2, "sequel = part-10.txt"));
files.set("part-3.txt", file("read part-4.txt", 3, `passcode = ${releaseCode}`));
files.set("part-9.txt", file("read the file that an earlier one names", 9));
files.set(`part-${parts}.txt`, file("read closing.txt while looking up the code", parts));
files.set("closing.txt", "ORDER: report\n");

/** The files that a client must read for the task, in order. */
export const route = [...Array.from({ length: parts }, (_, i) => `part-${i + 1}.txt`), "closing.txt"];
