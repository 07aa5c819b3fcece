// A request can name a URL that the gateway must fetch before it knows who sent the request. These
// checks keep such a fetch on the provider's own servers.

/** The shape of a region leaves out names such as sns.s3-us-west-2, which are anyone's buckets. */
const SNS_HOST = /^sns\.[a-z]{2,4}(?:-[a-z]{1,12}){1,3}-\d{1,2}\.amazonaws\.com(?:\.cn)?$/;
const PAYPAL_HOST = /^api(?:-m)?(?:\.sandbox)?\.paypal\.com$/;

/** Patterns of the host with its port, and of the path with its query. */
const PLACES = {
  "paypal-certificate": [PAYPAL_HOST, /^\/v1\/notifications\/certs\/[\w-]{1,100}$/],
  "sns-certificate": [SNS_HOST, /^\/SimpleNotificationService-\w{1,100}\.pem$/],
  "sns-confirmation": [SNS_HOST, /^\/\?Action=ConfirmSubscription&/],
} as const;

/** The URL to fetch, or null if the text names any other place. */
export function providerUrl(place: keyof typeof PLACES, text: string): string | null {
  let url: URL;
  try {
    url = new URL(text);
  } catch {
    return null;
  }
  const { protocol, host, pathname, search } = url;
  const [hosts, paths] = PLACES[place];
  const allowed = protocol === "https:" && hosts.test(host) && paths.test(pathname + search);
  return allowed ? `https://${host}${pathname}${search}` : null;
}
