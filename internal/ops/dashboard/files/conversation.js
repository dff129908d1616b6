// One conversation: its steps, and what happened at the chosen one.

import { address, chosen, go, load, remember, unload } from "../page.js";
import { badge, byId, el, show } from "../ui.js";
import { pickColumn, showChart } from "./chart.js";
import { brief, figure, headline, moment, money, plural, reasons, share, sides, whole } from "./figures.js";
import { askAhead, showMessages } from "./messages.js";
import { showPrompt } from "./prompt.js";

/**
 * @typedef {import("./figures.js").Figures} Figures
 * @typedef {{tenant: string, id: string}} Ref
 * @typedef {{id: string, time: string, status: number, error?: string, observed?: boolean, cached_by_upstream: number, policy: string, budget: number,
 *   reason?: import("./figures.js").Reason, cause?: string, progress?: number, currency: string, figures: Partial<Figures>}} Step its figures leave out the zeros
 * @typedef {Ref & {name: string, user?: string, user_key?: string, updated: string, model: string, arm: string, observed: boolean, score: number | null,
 *   totals: Figures, spent: number, currency: string, by_currency: import("./figures.js").Money[], steps?: Step[]}} Conversation
 */

/** @type {Record<string, string>} */
const causes = {
  budget: "compacted: the prompt passed the budget",
  window: "compacted: the prompt neared the model's window",
  pays: "compacted: reading old text had come to cost more than removing it",
  cache_expired: "compacted: the cache had expired, so it cost nothing",
  no_cache: "compacted: nothing is cached, so it cost nothing",
  client_limit: "compacted: the client would soon have compacted by itself",
  every_turn: "compacted: every_turn is set",
  recall: "compacted: to make room for recalled text",
  refused: "compacted: the upstream refused the prompt",
  little_to_remove: "not compacted: there is too little to remove",
  not_yet_paying: "not compacted: it would not pay yet",
};

/** @type {{ref: string, steps: Step[], zeros: Figures} | undefined} kept, so that going to another step fetches only that step */
let loaded;

/** @type {(choices: import("../page.js").Choices) => void} */
const turnTo = (choices) => go(address({ offset: "", message: "", ...choices }));

/** Forgets the conversation, which may have grown or been deleted when it is next opened. */
export function closeConversation() {
  loaded = undefined;
  ["one", "step"].forEach(unload);
}

/** @param {Ref} ref */
export async function showConversation(ref) {
  if (loaded?.ref === JSON.stringify(ref)) return showStep(ref, loaded);
  closeConversation();
  // A conversation opens at its last step, which the server can read while it lists the steps.
  const ahead = chosen("step") || chosen("show") ? undefined : askAhead(ref);
  scrollTo(0, 0);
  return load("one", "conversation", { ...ref, zeros: "omit" }, (/** @type {Conversation} */ conversation) => {
    const { steps = [], name, user, totals, model, arm, observed, score, spent, currency, by_currency } = conversation;
    const zeros = /** @type {Figures} */ (Object.fromEntries(Object.keys(totals).map((figure) => [figure, 0])));
    loaded = { ref: JSON.stringify(ref), steps, zeros };
    const badges = [user && `end user ${user}`, ref.tenant, model, arm && `arm ${arm}`, observed && "observe mode", score !== null && `score ${figure(score)}`];
    show("title",
      el("h1", { title: ref.id }, name),
      ...badges.map((text) => text && badge(text, "muted")),
      totals.client_compactions > 0 && badge(`the client compacted ${plural(totals.client_compactions, "time")}`, "warn"));
    show("headline", ...headline({ ...totals, currency, by_currency }, observed, spent));
    for (const id of ["steps", "moves", "sides"]) byId(id).hidden = steps.length === 0;
    const shown = showStep(ref, loaded, ahead); // first, so that the server works while the chart is drawn
    const picked = Number(chosen("step")) - 1;
    showChart(byId("step-chart"), { description: "Tokens at each step", format: brief, columns: steps.map(columnOf), picked, onpick: (i) => turnTo({ step: i + 1 }) });
    return shown;
  });
}

/** @type {(ref: Ref, conversation: {steps: Step[], zeros: Figures}, ahead?: ReturnType<typeof askAhead>) => Promise<void>} */
function showStep(ref, { steps, zeros }, ahead) {
  if (steps.length === 0) {
    show("step-title", "Messages");
    show("step-facts");
    return showMessages({ ...ref, step: "" });
  }
  const number = Math.min(Math.max(parseInt(chosen("step"), 10) || steps.length, 1), steps.length);
  remember({ step: number });
  const asSeen = chosen("show") === "prompt";
  const current = steps[number - 1];
  const at = { ...ref, step: current.id };
  const shown = asSeen ? showPrompt(at) : showMessages(at, ahead); // first, as it waits for the server
  pickColumn(byId("step-chart"), number - 1);
  // Compactions and recalls wrap round, as a conversation opens at its end.
  const following = (/** @type {"compactions" | "recalls"} */ event) => {
    const others = steps.flatMap((step, i) => (step.figures[event] && i + 1 !== number ? [i + 1] : []));
    return others.find((other) => other > number) ?? others[0];
  };
  const moves = { previous: number - 1, next: number + 1, "next-compaction": following("compactions"), "next-recall": following("recalls") };
  for (const [id, step] of Object.entries(moves)) {
    byId(id).toggleAttribute("disabled", !steps[step - 1]);
    byId(id).onclick = () => turnTo({ step });
  }
  byId("as-sent").ariaPressed = String(!asSeen);
  byId("as-seen").ariaPressed = String(asSeen);
  byId("fate").hidden = asSeen;
  show("step-title", `Step ${number} of ${steps.length}`);
  show("step-facts", ...describe(current, { ...zeros, ...current.figures }));
  return shown;
}

byId("as-sent").addEventListener("click", () => turnTo({ show: "" }));
byId("as-seen").addEventListener("click", () => turnTo({ show: "prompt" }));

/** @type {(step: Step, index: number) => import("./chart.js").Column} */
function columnOf({ figures, budget, status, cause }, index) {
  const { failed = 0, compactions = 0, recalls = 0, tokens_in: received = 0, tokens_sent: sent = 0 } = figures;
  return {
    label: String(index + 1),
    get title() { // written only for the column under the pointer
      const outcome = failed ? `failed with status ${status}` : `${whole(received)} in, ${whole(sent)} in the view`;
      return `Step ${index + 1}: ${outcome}${compactions && cause ? `, ${causes[cause]}` : ""}`;
    },
    value: failed ? Math.min(budget, 64000) / 20 : sent,
    against: received,
    limit: budget,
    tone: failed ? "bad" : compactions ? "warn" : "good",
    marked: recalls > 0,
    flagged: failed + compactions > 0,
  };
}

/**
 * Says what happened at a step, and then gives its figures.
 * @type {(step: Step, figures: Figures) => import("../ui.js").Child[]}
 */
function describe({ time, status, error, observed = false, cached_by_upstream: cached, policy, budget, reason, cause = "", progress, currency }, f) {
  /** @type {(tone: string, text: string | 0 | false | undefined) => HTMLElement[]} */
  const event = (tone, text) => (text ? [el("p", { class: tone }, text)] : []);
  const why = causes[cause] ?? (f.compactions && "compacted");
  const { real, modelled } = sides(f, observed);
  const figures = [
    moment(time),
    `policy ${policy}, at most ${whole(budget)} tokens`,
    !f.failed && `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} ${observed ? "would have been sent" : "sent"}`,
    f.counted_by_upstream && `the upstream counted ${whole(f.counted_by_upstream)} for winnow's ${whole(f.counted_by_winnow)}${f.recall_tokens ? " in all rounds" : ""}, ${whole(cached)} cached`,
    `spent ${money(real, currency)}${(observed ? !f.counted_by_upstream : f.estimated_steps) ? " (estimate)" : ""}`,
    observed && `would have cost ${money(modelled, currency)} (modelled)`,
    f.recalls && plural(f.recalls, "recall"),
  ];
  return [
    ...event("bad", f.failed && `failed with status ${status}`),
    error && el("pre", { id: "upstream-error" }, `The upstream said: ${error}`),
    ...event("info", observed && "Observe mode: the model saw the whole history. Compactions and fates are what would have been."),
    ...event(f.compactions ? "warn" : "", why && why + (progress ? ` (${share(progress, 1)} of the way)` : "")),
    ...event("", reason && !f.failed && !why && `nothing saved: ${reasons[reason][0].toLowerCase()}`),
    ...event("bad", f.over_budget && "over budget"),
    ...event("warn", f.client_compactions && "the client compacted its own history"),
    el("p", { class: "muted" }, figures.filter(Boolean).join(" · ")),
  ];
}
