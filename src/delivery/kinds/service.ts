import { answerOf, requestInit } from "../http";
import { prepareForward } from "../outbound";
import { bindingOf } from "./binding";
import type { DestinationKind, Transport } from "./kind";

/** A binding ignores the host. The receiving Worker sees this one, and signatures cover it. */
const ORIGIN = "https://service.internal";

export const service: DestinationKind = {
  sentBy: "couriers",
  prepare(context, dispatch) {
    const { target } = context;
    const throughBinding: Transport = async (outbound, body, signal) => {
      const worker = bindingOf(context, "SERVICE");
      return answerOf(await worker.fetch(outbound.url, requestInit(outbound, body, signal)));
    };
    const addressed = { ...target, config: { ...target.config, url: ORIGIN } };
    return prepareForward({ ...context, target: addressed }, dispatch, throughBinding);
  },
};
