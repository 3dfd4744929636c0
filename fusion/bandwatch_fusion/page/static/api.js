// Asking the center, with its token.

export const PATIENCE_MS = 8000;
const PAGE_SIZE = 1000; // the most that the API gives at once
const TOKEN_KEY = "bandwatch.token";

export const hasToken = () => Boolean(localStorage.getItem(TOKEN_KEY));

/** Whatever came along in a paste, and could not go into a header, is dropped. */
export const keepToken = (token) => localStorage.setItem(TOKEN_KEY, token.replace(/[^!-~]/g, ""));

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.needsToken = status === 401 || status === 403;
  }
}

/** The answer to a query. A list repeats its parameter, and null leaves it out. */
export async function get(path, query = {}, patienceMs = PATIENCE_MS) {
  const pairs = Object.entries(query).flatMap(([key, values]) => [values ?? []].flat().map((value) => [key, value]));
  const response = await fetch(`api/v1/${path}?${new URLSearchParams(pairs)}`, {
    headers: hasToken() ? { Authorization: `Bearer ${localStorage.getItem(TOKEN_KEY)}` } : {},
    cache: "no-store",
    signal: AbortSignal.timeout(patienceMs),
  });
  const answer = await response.json();
  if (!response.ok) throw new Refusal(response.status, answer.detail);
  return answer;
}

/** Up to `most` items of a paged list, and whether there are more. */
export async function getList(path, query, most) {
  const items = [];
  let cursor = null;
  do {
    const page = await get(path, { ...query, cursor, limit: Math.min(PAGE_SIZE, most - items.length) });
    items.push(...page[path]);
    cursor = page.next;
  } while (cursor && items.length < most);
  return { items, hasMore: Boolean(cursor) };
}

/** Why a panel has nothing to show. Without an error, its data has only grown old in a hidden tab. */
export function excuse(error) {
  if (!error) return "Updating…";
  return error instanceof Refusal ? `The center says: ${error.message}` : "Unknown, as the center does not answer.";
}
