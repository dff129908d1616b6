// The form with which an operator forgets an end user.

import { attempt } from "../page.js";
import { api, byId, el, show } from "../ui.js";

/** @typedef {{tenants: string[]}} Tenants */

const user = /** @type {HTMLInputElement} */ (byId("user"));
const tenant = /** @type {HTMLSelectElement} */ (byId("tenant"));
const submit = /** @type {HTMLButtonElement} */ (byId("submit"));

/** @returns {Promise<void>} */
async function listTenants() {
  /** @type {Tenants} */
  const { tenants } = await api("tenants");
  show("tenant", el("option", { value: "" }, "Choose a tenant"), el("option", { value: "*" }, "Every tenant"),
    ...tenants.map((name) => el("option", { value: name }, name)));
}

/** @returns {Promise<void>} */
async function forget() {
  const query = { tenant: tenant.value, user: user.value };
  show("result");
  if (!confirm(`Forget "${query.user}" in ${query.tenant === "*" ? "every tenant" : query.tenant}? This cannot be undone.`)) return;
  submit.disabled = true;
  try {
    /** @type {Tenants} */
    const { tenants } = await api("user", { method: "DELETE", query });
    show("result", el("p", { class: "notice good" }, `Forgot "${query.user}" in ${tenants.join(", ")}.`));
    user.value = "";
  } finally {
    submit.disabled = false;
  }
}

byId("forget").addEventListener("submit", (event) => {
  event.preventDefault();
  void attempt(forget);
});
void attempt(listTenants);
