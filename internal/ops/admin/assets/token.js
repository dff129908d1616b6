// The admin token comes in the fragment of the link that winnow prints, which a
// browser sends to no server. It is kept in local storage and not in a cookie,
// because a browser gives a cookie to every port of a host.

const name = "winnow-admin-token";

/** @returns {boolean} whether the address held a token */
function takeToken() {
  const token = /^#token=(\w+)$/.exec(location.hash)?.[1];
  if (!token) return false;
  localStorage.setItem(name, token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

takeToken();
// A tab that is already open does not load again when only its fragment changes.
addEventListener("hashchange", () => {
  if (takeToken()) location.reload();
});

/**
 * Is fetch, with the token if there is one.
 * @param {URL | string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function fetchAsOperator(url, options = {}) {
  const token = localStorage.getItem(name);
  const headers = new Headers(options.headers);
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(url, { ...options, headers });
  // The token of an earlier process would hide a password that the browser has.
  if (response.status === 401 && localStorage.getItem(name) === token) localStorage.removeItem(name);
  return response;
}

// A link cannot carry a header, so a link into the API is fetched and then shown.
addEventListener("click", async (event) => {
  const link = event.target instanceof Element && event.target.closest("a[href^='api/']");
  if (!(link instanceof HTMLAnchorElement) || !localStorage.getItem(name)) return;
  event.preventDefault();
  const content = await (await fetchAsOperator(link.href)).arrayBuffer();
  location.assign(URL.createObjectURL(new Blob([content], { type: "application/json" })));
});
