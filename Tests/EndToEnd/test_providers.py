"""Providers' tokens: an invented one of each form is found by its rule, and is masked whole."""

import random
import re
import string

from harness.product import ProductCase

ALPHANUMERIC = string.ascii_letters + string.digits
ALPHABETS = {
    "a": ALPHANUMERIC,
    "b": ALPHANUMERIC + "+/",
    "c": string.ascii_uppercase + string.digits,
    "d": string.digits,
    "e": "023456789acdefghjklmnpqrstuvwxyz",  # Bech32
    "h": string.digits + "abcdef",
    "i": ALPHANUMERIC.translate(str.maketrans("", "", "0IOl")),  # Base 58
    "j": string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)",  # Django
    "l": string.ascii_lowercase + string.digits,
    "n": "bcdfghjklmnpqrstvwxz2456789",  # Rancher
    "s": string.ascii_letters,
    "t": string.ascii_uppercase + "234567",
    "u": ALPHANUMERIC + "_-",
    "v": string.ascii_lowercase + "234567",
}
UUID = "<h8>-<h4>-<h4>-<h4>-<h12>"
# A rule, and a form of its tokens. <a20> is 20 secret characters of alphabet a. «a20» is the same, but may stay.
FORMS = [
    ("1password-secret-key", "A3-<c6>-<c6>-<c5>-<c5>-<c5>-<c5>"),
    ("age-identity", "AGE-SECRET-KEY-PQ-1<c58>"),
    ("ai-api-key", "sk-admin-<u124>"),
    ("ai-api-key", "sk-<a20>T3BlbkFJ<a20>"),
    ("ai-api-key", "sk-None-<a20>T3BlbkFJ<a20>"),
    ("airtable-token", "pat<a14>.<h64>"),
    ("alchemy-url", "https://eth-mainnet.g.alchemy.com/v2/<u32>"),
    ("alibaba-access-key", "LTAI<a20>"),
    ("amazon-mws-token", f"amzn.mws.{UUID}"),
    ("amazon-oauth-secret", "amzn1.oa2-cs.v1.<h64>"),
    ("amazon-oauth-token", "Atzr|<u350>"),
    ("aptos-private-key", "ed25519-priv-0x<h64>"),
    ("arcjet-key", "ajkey_<l26>"),
    ("aws-access-key", "ABIA<t16>"),
    ("aws-access-key", "ACCA<t16>"),
    ("aws-session-token", "IQoJb3JpZ2luX2Vj<b600>"),
    ("azure-api-management-key", "<b76>APIM<b6>=="),
    ("azure-batch-key", "<b76>+ABa<b6>=="),
    ("azure-container-registry-key", "<b42>+ACR<b6>"),
    ("azure-cosmos-db-key", "<b76>ACDb<b6>=="),
    ("azure-devops-token", "<a52>JQQJ99<a18>AZDO<a4>"),
    ("azure-entra-secret", "<a3>8Q~<u16>~.<u16>"),
    ("azure-entra-secret", "<a3>7Q~<u31>"),
    ("azure-event-grid-key", "<b33>AZEG<b6>="),
    ("azure-event-hubs-key", "<b33>+AEh<b6>="),
    ("azure-functions-key", "<u44>AzFu<u6>=="),
    ("azure-iot-key", "<b33>AIoT<b6>="),
    ("azure-logic-app-webhook", "https://flows.test/invoke?sp=run&sv=1.0&sig=<u43>"),
    ("azure-machine-learning-key", "<b76>+AMC<b6>=="),
    ("azure-redis-key", "<a33>AzCa<a6>="),
    ("azure-relay-key", "<b33>+ARm<b6>="),
    ("azure-sas-signature", "https://files.test/a?sv=2021-06-08&sr=c&sig=<a20>%2B<a22>%3D"),
    ("azure-search-key", "<a42>AzSe<a6>"),
    ("azure-service-bus-key", "<b33>+ASb<b6>="),
    ("azure-service-key", "<a52>JQQJ99<a26>"),
    ("azure-storage-key", "<b30>/<b20>+<b24>+ASt<b6>=="),
    ("baidu-cloud-key", "bce-v3/ALTAK-<a21>/<h40>"),
    ("bitbucket-app-password", "ATBB<a32>"),
    ("bitbucket-data-center-token", "BBDC-<b44>"),
    ("bitcoin-extended-key", "xprv<i107>"),
    ("brex-token", "bxt_<a36>"),
    ("cal-com-key", "cal_live_<h32>"),
    ("cartesia-key", "sk_car_<a22>"),
    ("clickup-token", "pk_<d8>_<c32>"),
    ("cloudflare-origin-ca-key", "v1.0-<h24>-<h146>"),
    ("cloudflare-tunnel-token", "eyJhIjoi<a43>iLCJ0Ijoi<a124>"),
    ("cursor-key", "crsr_<h64>"),
    ("deepseek-key", "sk-<h32>"),
    ("dependency-track-key", "odt_<a8>_<a32>"),
    ("discord-bot-token", "MT<a2>N<a3>M<a3>O<a13>.<u6>.<u38>"),
    ("django-secret-key", "django-insecure-<j50>"),
    ("docker-swarm-join-token", "SWMTKN-1-<l50>-<l25>"),
    ("docker-swarm-unlock-key", "SWMKEY-1-<b43>"),
    ("dotenv-vault-key", "dotenv://:key_<h64>@vault.test/vault"),
    ("dropbox-token", "sl.B<u136>"),
    ("elastic-cloud-key", "essu_<a90>=="),
    ("elevenlabs-key", "sk_<h48>"),
    ("facebook-token", "EAA<a180>"),
    ("firebase-server-key", "AAAA<u7>:APA91b<u134>"),
    ("fly-io-oauth-token", "fo1_<u43>"),
    ("fly-io-token", "fm1a_<b200>"),
    ("fly-io-token", "fm1r_<b200>"),
    ("formbricks-key", "fbk_<u43>"),
    ("gemini-key", "AQ.Ab8<u47>"),
    ("gitea-oauth-secret", "gto_<v52>"),
    ("gitlab-registration-token", "GR1348941<u20>"),
    ("gitlab-service-token", "glffct-<a20>"),
    ("gitlab-service-token", "glwt-<a20>"),
    ("google-chat-webhook", "https://chat.googleapis.com/v1/spaces/«a11»/messages?key=AIza<a35>&token=<u43>"),
    ("google-refresh-token", "1//0<u99>"),
    ("grafana-legacy-key", "eyJrIjoi<a43>iLCJuIjoi<a20>"),
    ("harness-token", "pat.<u22>.<h24>.<a20>"),
    ("headscale-key", "hskey-auth-<u12>-<u64>"),
    ("hugging-face-organization-token", "api_org_<a34>"),
    ("hugging-face-token", "hf_<a30><d4>"),
    ("infura-url", "https://mainnet.infura.io/v3/<h32>"),
    ("instagram-token", "IGQV<u180>"),
    ("intercom-token", "dG9rOj<a53>="),
    ("k3s-token", "K10«h64»::server:<h32>"),
    ("klaviyo-key", "pk_<h34>"),
    ("linkedin-client-secret", "WPL_AP1.<a16>.<b6>=="),
    ("liveblocks-secret-key", "sk_prod_<u64>"),
    ("mailchimp-key", "<h32>-us14"),
    ("mailgun-key", "key-<h32>"),
    ("matrix-service-token", "mct_<a30>_<a6>"),
    ("matrix-token", "syt_<a8>_<s20>_<a6>"),
    ("medusa-secret-key", "sk_<h64>"),
    ("mem0-key", "m0-<a40>"),
    ("metabase-key", "mb_<b43>="),
    ("mollie-key", "live_<a29><d1>"),
    ("nats-seed", "SUAB<t54>"),
    ("netlify-build-hook", "https://api.netlify.com/build_hooks/<h24>"),
    ("new-relic-license-key", "<h32>FFFFNRAL"),
    ("nostr-private-key", "nsec1<e58>"),
    ("notion-legacy-secret", "secret_<a43>"),
    ("ntfy-token", "tk_<l29>"),
    ("omise-secret-key", "skey_<d1><l18>"),
    ("otp-secret", "otpauth://totp/shop?issuer=shop&secret=<t32>"),
    ("pagerduty-oauth-token", f"pdus+_<a7>_{UUID}"),
    ("paserk-key", "k4.secret.<u86>"),
    ("paseto-token", "v4.local.<u160>"),
    ("pinterest-token", "pina_<c90>"),
    ("rancher-token", "token-«n5»:<n54>"),
    ("render-deploy-hook", "https://api.render.com/deploy/srv-<l20>?key=<u11>"),
    ("resend-key", "re_<i8>_<i24>"),
    ("roblox-cookie", "_|WARNING:-DO-NOT-SHARE-THIS.--Sharing-this-lets-others-in.|_<c600>"),
    ("salesforce-access-token", "00D«a12»!AQ<a40>.<a53>"),
    ("salesforce-refresh-token", "5Aep861<a40>.<a39>"),
    ("sentry-dsn-secret", "https://«h32»:<h32>@sentry.io/12"),
    ("sentry-token", "sntrym_<h64>"),
    ("slack-session-cookie", "xoxd-<a40>%2F<a60>%3D"),
    ("slack-token", "xoxc-<d12>-<d13>-<d13>-<h64>"),
    ("slack-token", "xoxe.xoxp-1-<a164>"),
    ("slack-token", "xoxe-1-<a146>"),
    ("slack-workflow-webhook", "https://hooks.slack.com/workflows/T<c10>/A<c10>/<d18>/<a24>"),
    ("slack-workflow-webhook", "https://hooks.slack.com/triggers/T<c10>/<d13>/<h32>"),
    ("snyk-token", "snyk_uat.<h8>.<u120>.<u86>"),
    ("square-access-token", "EAAA<u60>"),
    ("stripe-key", "rk_live_<a99>"),
    ("stripe-test-key", "sk_test_<a99>"),
    ("stripe-test-key", "rk_test_<a24>"),
    ("sui-private-key", "suiprivkey1<e59>"),
    ("tailscale-node-key", "privkey:<h64>"),
    ("telegram-bot-token", "«d10»:AA<u33>"),
    ("tencent-secret-id", "AKID<a32>"),
    ("terraform-cloud-token", "<a14>.atlasv1.<a67>"),
    ("tigris-secret-key", "tsec_<u70>"),
    ("twilio-key", "SK<h32>"),
    ("vault-legacy-token", "s.<a23><d1>"),
    ("vault-token", "hvr.<a24>"),
    ("vault-token", "hvb.<u900>"),
    ("vercel-blob-token", "vercel_blob_rw_<a16>_<a30>"),
    ("vercel-deploy-hook", "https://api.vercel.com/v1/integrations/deploy/prj_<a28>/<a10>"),
    ("volcengine-access-key", "AKLT<a43>"),
    ("wakatime-key", f"waka_{UUID}"),
    ("woocommerce-secret", "cs_<h40>"),
    ("yandex-iam-token", "t1.<u140>.<u86>"),
    ("zapier-webhook", "https://hooks.zapier.com/hooks/catch/<d8>/<l7>/"),
    ("zoho-token", "1000.<h32>.<h32>"),
]
# What has a token's prefix or mark, and is none.
LOOKALIKES = [
    "ACCAGTTGCATGCCGATTAC",
    "s.connectionRetryIntervals",
    "cache-key-<h32>",
    "pk_live_<a29><d1>",
    "<u22>:APA91b<u134>",
    "<a64>\nEAAA<a60>\n<a64>",
    "EAA<a40>AAAAAAAA<a60>",
    "<b200>+ASt<b200>",
    "https://<h32>@sentry.io/12",
]


def invent(form: str) -> tuple[str, set[str]]:
    """A token of this form, and each run of 12 of its characters of which most are secret."""
    generator, token, is_secret = random.Random(form), "", []
    for bracket, alphabet, count, fixed in re.findall(r"([<«])(\w)(\d+)[>»]|([^<«]+)", form):
        part = fixed or "".join(generator.choices(ALPHABETS[alphabet], k=int(count)))
        token += part
        is_secret += [bracket == "<"] * len(part)
    return token, {token[at : at + 12] for at in range(len(token) - 11) if sum(is_secret[at : at + 12]) > 8}


class ProviderTests(ProductCase):
    def write_tokens(self) -> dict[str, tuple[str, set[str]]]:
        """Each file's rule and secret pieces, by its name."""
        files = {}
        for number, (rule, form) in enumerate(FORMS):
            token, pieces = invent(form)
            self.write(f"c/{number}.log", f"got {token} today\n")
            files[f"{number}.log"] = rule, pieces
        return files

    def test_each_token_is_high_by_its_rule(self):
        files = self.write_tokens()
        findings = self.report("scan", "c", expect=3)["findings"]
        found = {(finding["path"], finding["rule"]) for finding in findings if finding["severity"] == "high"}
        self.assertEqual({(name, rule) for name, (rule, _) in files.items()} - found, set())

    def test_a_mask_leaves_no_piece_of_a_token(self):
        files = self.write_tokens()
        self.scrubjay("sanitize", "c", "--mask", "--output", "o")
        for name, (rule, pieces) in files.items():
            with self.subTest(rule=rule, file=name):
                masked = (self.scratch / "o" / name).read_text()
                self.assertTrue(pieces)
                self.assertEqual([piece for piece in pieces if piece in masked], [])

    def test_a_lookalike_is_no_token(self):
        for number, form in enumerate(LOOKALIKES):
            self.write(f"c/{number}.log", f"got\n{invent(form)[0]}\ntoday\n")
        findings = self.report("scan", "c", expect=None)["findings"]
        rules = {rule for rule, _ in FORMS}
        self.assertEqual([(finding["path"], finding["rule"]) for finding in findings if finding["rule"] in rules], [])
