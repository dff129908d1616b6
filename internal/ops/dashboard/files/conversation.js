// One conversation: its steps, and the fate of each message at a step.

import { api, attempt, byId, el, remember, show } from "../ui.js";
import { showChart } from "./chart.js";
import { brief, figure, headline, moment, money, plural, reasons, share, whole } from "./figures.js";
import { pager } from "./pager.js";
import { showPrompt } from "./prompt.js";

/**
 * @typedef {import("./figures.js").Figures} Figures
 * @typedef {{tenant: string, id: string}} Ref
 * @typedef {{id: string, time: string, status: number, policy: string, budget: number, reason?: import("./figures.js").Reason,
 *   cause?: string, progress?: number, currency: string, figures: Figures}} Step
 * @typedef {Ref & {updated: string, model: string, arm: string, observed: boolean, score: number | null, totals: Figures,
 *   currency: string, by_currency: import("./figures.js").Money[], steps?: Step[]}} Conversation
 * @typedef {"kept" | "stubbed" | "excerpted" | "dropped" | "unknown"} Fate
 * @typedef {{index: number, id: string, role: string, tokens: number, fate: Fate, preview: string, unsure?: boolean}} Message
 */

/** @type {Record<Fate, string>} */
const fateTones = { kept: "good", stubbed: "warn", excerpted: "info", dropped: "muted", unknown: "muted" };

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

const wantedFate = /** @type {HTMLSelectElement} */ (byId("fate"));
const jump = /** @type {HTMLInputElement} */ (byId("jump"));

/** @param {Ref} ref */
export async function showConversation(ref) {
  document.title = `${ref.id} · ${document.title}`;
  /** @type {Conversation} */
  const { steps = [], totals, model, arm, observed, score, currency, by_currency } = await api("conversation", { query: ref });
  byId("one").hidden = false;
  const badges = [ref.tenant, model, arm && `arm ${arm}`, observed && "observe mode", score !== null && `score ${figure(score)}`];
  show("title",
    el("h1", {}, ref.id),
    ...badges.map((text) => text && el("span", { class: "badge muted" }, text)),
    totals.client_compactions > 0 && el("span", { class: "badge warn" }, `the client compacted ${plural(totals.client_compactions, "time")}`));
  show("headline", ...headline({ ...totals, currency, by_currency }, observed));
  for (const id of ["steps", "moves", "sides"]) byId(id).hidden = steps.length === 0;
  if (steps.length === 0) return showMessages({ ...ref, step: "" }, 0);

  const columns = steps.map(columnOf);
  const query = new URLSearchParams(location.search);
  let [picked, asSeen] = [0, query.get("show") === "prompt"];
  wantedFate.value = query.get("fate") ?? "";
  wantedFate.selectedIndex = Math.max(wantedFate.selectedIndex, 0);
  // Each button's step, or -1. Compactions and recalls wrap round, as a run opens at its end.
  const following = (/** @type {"compactions" | "recalls"} */ event) => {
    const others = steps.flatMap((step, i) => (step.figures[event] && i !== picked ? [i] : []));
    return others.find((i) => i > picked) ?? others[0] ?? -1;
  };
  const moves = Object.entries({
    previous: () => picked - 1,
    next: () => (picked + 1 < steps.length ? picked + 1 : -1),
    "next-compaction": () => following("compactions"),
    "next-recall": () => following("recalls"),
  });
  /** @param {number} index */
  const pick = async (index) => {
    picked = Math.min(Math.max(index, 0), steps.length - 1);
    history.replaceState(null, "", `#${picked + 1}`);
    remember({ show: asSeen ? "prompt" : "", fate: wantedFate.value });
    showChart(byId("step-chart"), { description: "Tokens at each step", format: brief, columns, picked, onpick: (i) => attempt(() => pick(i)) });
    for (const [id, target] of moves) byId(id).toggleAttribute("disabled", target() < 0);
    jump.value = String(picked + 1);
    show("step-title", `Step ${picked + 1} of ${steps.length}`);
    show("step-facts", ...describe(steps[picked], observed));
    const at = { ...ref, step: steps[picked].id };
    byId("as-sent").ariaPressed = String(!asSeen);
    byId("as-seen").ariaPressed = String(asSeen);
    byId("messages").hidden = wantedFate.hidden = asSeen;
    byId("prompt").hidden = !asSeen;
    await Promise.all([showMessages(at, 0), asSeen && showPrompt(at)]);
  };
  const linked = () => pick((parseInt(location.hash.slice(1), 10) || steps.length) - 1);
  for (const [id, target] of moves) byId(id).addEventListener("click", () => attempt(() => pick(target())));
  for (const id of ["as-sent", "as-seen"]) {
    byId(id).addEventListener("click", () => {
      asSeen = id === "as-seen";
      attempt(() => pick(picked));
    });
  }
  wantedFate.addEventListener("change", () => attempt(() => pick(picked)));
  jump.addEventListener("change", () => attempt(() => pick((parseInt(jump.value, 10) || picked + 1) - 1)));
  addEventListener("hashchange", () => attempt(linked));
  return linked();
}

/** @type {(step: Step, index: number) => import("./chart.js").Column} */
function columnOf({ figures: f, budget, status, cause }, index) {
  return {
    label: String(index + 1),
    title: `Step ${index + 1}: ${f.failed ? `failed with status ${status}` : `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} in the view`}${f.compactions && cause ? `, ${causes[cause]}` : ""}`,
    value: f.failed ? Math.min(budget, 64000) / 20 : f.tokens_sent,
    against: f.tokens_in,
    limit: budget,
    tone: f.failed ? "bad" : f.compactions ? "warn" : "good",
    marked: f.recalls > 0,
    flagged: f.failed + f.compactions > 0,
  };
}

/**
 * Says what happened at a step, and then gives its figures.
 * @type {(step: Step, observed: boolean) => import("../ui.js").Child[]}
 */
function describe({ figures: f, time, status, policy, budget, reason, cause = "", progress, currency }, observed) {
  /** @type {(tone: string, text: string | 0 | false | undefined) => HTMLElement[]} */
  const event = (tone, text) => (text ? [el("p", { class: tone }, text)] : []);
  const why = causes[cause] ?? (f.compactions && "compacted");
  const figures = [
    moment(time),
    `policy ${policy}, at most ${whole(budget)} tokens`,
    !f.failed && `${whole(f.tokens_in)} in, ${whole(f.tokens_sent)} ${observed ? "in the view" : "sent"}`,
    f.counted_by_upstream && `the upstream counted ${whole(f.counted_by_upstream)} for winnow's ${whole(f.counted_by_winnow)}${f.recall_tokens ? " in all rounds" : ""}, ${whole(f.cache_read_tokens)} cached`,
    `cost ${money(f.cost, currency)}${f.estimated_steps ? " (estimate)" : ""}`,
    f.recalls && plural(f.recalls, "recall"),
  ];
  return [
    ...event("bad", f.failed && `failed with status ${status}`),
    ...event(f.compactions ? "warn" : "", why && why + (progress ? ` (${share(progress, 1)} of the way)` : "")),
    ...event("", reason && !f.failed && !why && `nothing saved: ${reasons[reason][0].toLowerCase()}`),
    ...event("bad", f.over_budget && "over budget"),
    ...event("warn", f.client_compactions && "the client compacted its own history"),
    ...event("info", observed && "observe mode: the model saw the whole history, and the fates are what would have been"),
    el("p", { class: "muted" }, figures.filter(Boolean).join(" · ")),
  ];
}

// Replies can arrive out of order, and only the last one asked for may show.
let latestRequest = 0;

/** @type {(at: Ref & {step: string}, offset: number) => Promise<void>} */
async function showMessages(at, offset) {
  const request = ++latestRequest;
  /** @type {(import("./pager.js").Page<Message> & {fates: Partial<Record<Fate, number>>}) | Error} */
  const page = await api("conversation/messages", { query: { ...at, fate: wantedFate.value, offset: String(offset) } }).catch((error) => error);
  if (request !== latestRequest) return;
  if (page instanceof Error) {
    show("fates");
    show("messages", el("p", { class: "notice bad" }, page.message));
    return;
  }
  show("fates", .../** @type {Fate[]} */ (Object.keys(fateTones)).map((fate) =>
    page.fates[fate] && el("span", { class: `badge ${fateTones[fate]}` }, `${whole(page.fates[fate])} ${fate}`)));
  show("messages", ...page.items.map((message) => messageRow(at, message)), pager(page, (to) => showMessages(at, to)),
    page.total === 0 && el("p", { class: "empty" }, "No message had that fate at this step."));
}

/** @type {(at: Ref & {step: string}, message: Message) => HTMLElement} */
function messageRow(at, { index, id, role, tokens, fate, preview, unsure }) {
  const original = el("div", { class: "original stack" });
  const load = async () => {
    if (original.hasChildNodes()) return;
    /** @type {{text: string, raw: string}} */
    const { text, raw } = await api("conversation/message", { query: { ...at, index: String(index) } });
    original.replaceChildren(
      ...(unsure ? [el("p", { class: "notice warn" }, "This is the latest text that the store has here. At this step the client may have sent another, or none.")] : []),
      el("pre", {}, text),
      el("details", {}, el("summary", { class: "muted" }, unsure ? "JSON" : "JSON, as the client sent it"), el("pre", {}, raw)));
  };
  return el("details", { class: `message ${fate}${unsure ? " unsure" : ""}`, ontoggle: () => attempt(load) },
    el("summary", {},
      el("span", { class: `badge ${fateTones[fate]}` }, fate),
      el("span", { class: "muted" }, role),
      el("code", { class: "muted" }, id),
      el("span", { class: "preview" }, unsure ? "(not recorded for this step)" : preview),
      el("span", { class: "number muted", title: "Tokens" }, unsure ? "–" : whole(tokens))),
    original);
}
