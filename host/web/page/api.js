// Requests to `phasegate ui`. The token is kept for this origin, so links that have none open in any tab.

const TOKEN = "phasegate-token";

export class Refused extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token */
export function keepToken(token) {
  localStorage.setItem(TOKEN, token);
}

/**
 * @param {string} path
 * @param {RequestInit & {headers?: Record<string, string>}} [options]
 */
export async function request(path, options = {}) {
  const headers = { ...options.headers, authorization: `Bearer ${localStorage.getItem(TOKEN)}` };
  const response = await fetch(`/api/${path}`, { ...options, headers });
  if (!response.ok && response.status !== 304) throw new Refused(response.status, await response.text());
  return response;
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function post(path, body) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** @param {unknown} error */
export function describe(error) {
  return error instanceof Refused ? error.message : "The command phasegate ui does not answer";
}
