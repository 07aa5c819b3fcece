import { createHmac } from "node:crypto";

export const hmac = (key, text, encoding = "hex") =>
  createHmac("sha256", key).update(text).digest(encoding);

export const nowInSeconds = () => Math.floor(Date.now() / 1000);

export const providerSource = (type, secret, auth) => ({
  type,
  config: { auth: { secret, ...auth } },
});

export const githubHeaders = (secret, body) => ({
  "x-hub-signature-256": `sha256=${hmac(secret, body)}`,
});

export const stripeHeaders = (secret, body, time = nowInSeconds()) => ({
  "stripe-signature": `t=${time},v1=${hmac(secret, `${time}.${body}`)}`,
});

export const keyedSource = (api_key) => ({
  config: { auth_type: "API_KEY", auth: { header_name: "X-Key", api_key } },
});
