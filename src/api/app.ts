import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { routePath } from "hono/route";
import type { Env } from "../env";
import { Refusal } from "../model/refusal";
import type { Identity } from "../model/schemas/keys";
import { admit } from "./auth/identify";
import { dashboardAsset, dashboardPage } from "./dashboard";
import { errorResponse } from "./errors";
import { DEFAULT_MAX_BODY_BYTES, queryObject, readInput, readJsonObject, strict } from "./input";
import { type Call, json, type Route } from "./route";
import { routes } from "./routes";

type Setting = { Bindings: Env; Variables: { caller: Identity } };

const urlOf = (context: Context): URL => new URL(context.req.url);

const checkAccess =
  ({ scope }: Route): MiddlewareHandler<Setting> =>
  async (context, next) => {
    context.set("caller", await admit(context.env, context.req.raw, urlOf(context), scope));
    await next();
  };

function limitBody({
  streamsBody,
  maxBodyBytes = DEFAULT_MAX_BODY_BYTES,
}: Route): MiddlewareHandler<Setting> {
  if (streamsBody) return (_context, next) => next();
  return bodyLimit({
    maxSize: maxBodyBytes,
    onError() {
      throw new Refusal(
        413,
        "body_too_large",
        `The body of this call may have at most ${maxBodyBytes} bytes.`,
      );
    },
  });
}

function handle(route: Route): (context: Context<Setting>) => Promise<Response> {
  const [querySchema, bodySchema] = [strict(route.query), strict(route.body)];
  return async (context) => {
    const [request, url] = [context.req.raw, urlOf(context)];
    const query = readInput(querySchema, queryObject(url));
    const rawBody = route.streamsBody ? {} : await readJsonObject(request);
    const call: Call = {
      env: context.env,
      request,
      url,
      caller: context.get("caller"),
      params: context.req.param(),
      query,
      body: readInput(bodySchema, rawBody),
      rawBody,
      waitUntil: (work) => context.executionCtx.waitUntil(work),
    };
    const result = await route.handler(call);
    return result instanceof Response ? result : json(result, route.status);
  };
}

/** Everything outside /in/: the API and the dashboard. */
export const app = new Hono<Setting>({ strict: false });

app.use(async (context, next) => {
  await next();
  if (context.res.webSocket) return;
  context.header("x-content-type-options", "nosniff");
  if (!context.res.headers.has("cache-control")) context.header("cache-control", "no-store");
});

for (const route of routes) {
  const paths = [`/v1${route.path}`, route.path];
  app.on([route.method].flat(), paths, checkAccess(route), limitBody(route), handle(route));
}

app.get("/", (context) => context.redirect("/ui"));
app.get("/ui/assets/*", (context) => dashboardAsset(context.env, urlOf(context)));
app.get("/ui/*", (context) => dashboardPage(context.env, urlOf(context)));

app.all("*", ({ req }) => {
  throw new Refusal(
    404,
    "not_found",
    `There is no ${req.method} ${req.path}. /v1/openapi.json lists the routes.`,
  );
});
app.onError((error, context) =>
  errorResponse(error, `${context.req.method} ${routePath(context)}`),
);
