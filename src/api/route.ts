import type { z } from "zod";
import type { Env } from "../env";
import type { Identity, Permission } from "../model/schemas/keys";
import { type Json, stringifyJson } from "../model/syntax/json";

export type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** "key" admits any valid key, and "open" needs none. */
export type Access = Permission | "key" | "open";

type ParamNames<Path extends string> = Path extends `${string}:${infer Rest}`
  ? Rest extends `${infer Name}/${infer Tail}`
    ? Name | ParamNames<Tail>
    : Rest
  : never;

/** A call that has passed the route's checks. */
export interface Call<Params = Record<string, string>, Query = unknown, Body = unknown> {
  env: Env;
  /** Its body is unread if the route says `streamsBody`. */
  request: Request;
  url: URL;
  /** On an open route, someone without scopes. */
  caller: Identity;
  params: Params;
  query: Query;
  body: Body;
  /** The body as it was sent, before the schema's defaults and transforms. */
  rawBody: Json;
  waitUntil: (work: Promise<unknown>) => void;
}

/** What the code behind a handler needs of its call. */
export type Context = Pick<Call, "env" | "request" | "url" | "caller">;

interface Declaration<
  Path extends string,
  Query extends z.ZodObject,
  Body extends z.ZodType,
  Reply extends z.ZodType,
> {
  method: Method | Method[];
  /** Without /v1, such as `/events/:id`. Of two that match, the one declared first wins. */
  path: Path;
  summary: string;
  scope: Access;
  /** Whether the handler commits an audit entry with its change. Every method but GET must say. */
  audited?: boolean;
  /** Other query parameters are refused. */
  query?: Query;
  /** Optional request headers that the handler reads, each with its meaning. */
  headers?: Record<string, string>;
  /** Other keys are refused. */
  body?: Body;
  /** The body is not JSON, and the handler reads it. */
  streamsBody?: true;
  /** 1 MiB by default. */
  maxBodyBytes?: number;
  /** Types the handler and documents the answer. Leave it out if that is not JSON. */
  response?: Reply;
  /** Of a success; 200 by default. */
  status?: 101 | 200 | 201 | 202;
  /** Returns the JSON answer, or a Response (see `json`). Throws a Refusal to refuse. */
  handler(
    call: Call<Record<ParamNames<Path>, string>, z.output<Query>, z.output<Body>>,
  ): z.output<Reply> | Response | Promise<z.output<Reply> | Response>;
}

export interface Route
  extends Omit<Declaration<string, z.ZodObject, z.ZodType, z.ZodType>, "handler"> {
  handler(call: Call): unknown;
}

/** Declares a route once, for validation, the scope check and the OpenAPI document. */
export function route<
  const Path extends string,
  Query extends z.ZodObject = z.ZodObject<Record<never, never>>,
  Body extends z.ZodType = z.ZodUndefined,
  Reply extends z.ZodType = z.ZodNever,
>(declaration: Declaration<Path, Query, Body, Reply>): Route {
  return declaration as Route;
}

/** For an answer whose status or headers are not the route's usual ones. */
export function json(value: unknown, status = 200, headers: Record<string, string> = {}): Response {
  return new Response(stringifyJson(value), {
    status,
    headers: { "content-type": "application/json", ...headers },
  });
}
