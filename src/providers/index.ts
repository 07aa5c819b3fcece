import { PROVIDERS, type ProviderType, type Reply } from "../model/provider-table";

export { checkSecret, credentialHeaders, credentialInBody, misfitSettings } from "./auth";
export { answerHandshake, type HandshakeAnswer } from "./handshakes";
export { refreshSignature, signAsProvider, standardWebhookHeaders } from "./sign";
export type { Inbound, Verdict } from "./types";
export { verify } from "./verify";
export type { Reply };

/** The reply that the provider insists on, or null if any with the right status will do. */
export function replyFor(provider: ProviderType, outcome: "accepted" | "rejected"): Reply | null {
  return PROVIDERS[provider].reply[outcome] ?? null;
}
