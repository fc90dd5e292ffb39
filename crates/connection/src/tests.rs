//! Which setting wins, and what an unusable one is told.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::endpoint::Trust;
use crate::source::Material;
use crate::{ConnectionArguments, Settings, SettingsError};

const FIRST: &str = "
current-context: one
preferences: {}
contexts:
- {name: one, context: {cluster: one, user: one, namespace: apps, extensions: null}}
- {name: plugin, context: {cluster: one, user: plugin}}
- {name: legacy, context: {cluster: one, user: legacy}}
clusters:
- name: one
  cluster:
    server: https://one
    certificate-authority: ca.crt
    tls-server-name: inner
    extensions: [{name: tool, extension: {version: 1}}]
users:
- {name: one, user: {token: s3cret}}
- {name: legacy, user: {auth-provider: {name: gcp, config: null}}}
- {name: sparse, user: {exec: {args: [8000], env: [{name: A, value: }], interactiveMode: '', provideClusterInfo: null}}}
- name: plugin
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/login, args: null, env: null}
";
const SECOND: &str = "
current-context: two
contexts: [{name: two, context: {cluster: two, user: two}}]
clusters:
- {name: one, cluster: {server: 'https://shadowed'}}
- {name: two, cluster: {server: 'https://two/prefix/', proxy-url: 'http://file-proxy'}}
users: [{name: two, user: {tokenFile: token}}]
";
const FROM_FIRST: &str = "https://one name=inner ca token=s3cret";
const FROM_SECOND: &str = "https://two/prefix proxy=file-proxy token=~/sub/token";

type Variables<'a> = &'a [(&'a str, &'a str)];

/// A home folder with `first`, `sub/second` and `ca.crt`.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        let home = Self(TempDir::new().unwrap());
        let authority = rcgen::generate_simple_self_signed([]).unwrap();
        home.write("ca.crt", authority.cert.pem());
        home.write("first", FIRST);
        home.write("sub/second", SECOND);
        home
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn env(&self, variables: Variables, name: &str) -> Option<String> {
        let found = variables.iter().find(|(key, _)| *key == name);
        match name {
            "HOME" | "TEARDOWN_SERVICE_ACCOUNT_DIR" => Some(self.path().into()),
            _ => found.map(|(_, value)| value.to_string()),
        }
    }

    fn provider(&self, arguments: Value, variables: Variables) -> String {
        let arguments: ConnectionArguments = serde_json::from_value(arguments).unwrap();
        self.outcome(Settings::for_provider(&arguments, &|name| {
            self.env(variables, name)
        }))
    }

    fn kubectl(&self, file: Option<&str>, context: Option<&str>, variables: Variables) -> String {
        let env = |name: &str| self.env(variables, name);
        self.outcome(Settings::for_command_line(
            file.map(AsRef::as_ref),
            context,
            &env,
        ))
    }

    /// The settings in one line, or the error.
    fn outcome(&self, settings: Result<Settings, SettingsError>) -> String {
        let Settings { endpoint, user, .. } = match settings {
            Ok(settings) => settings,
            Err(error) => return error.to_string().replace(self.path(), "~"),
        };
        let parts = [
            Some(endpoint.server()),
            endpoint.tls_server_name.map(|name| format!("name={name}")),
            matches!(endpoint.trust, Trust::Authorities { .. }).then(|| "ca".into()),
            matches!(endpoint.trust, Trust::Anyone).then(|| "insecure".into()),
            endpoint
                .proxy
                .map(|proxy| format!("proxy={}", proxy.value.uri().host().unwrap())),
            user.token.map(|token| match token.value {
                Material::File(path) => format!("token={}", path.display()),
                Material::Text(text) | Material::Base64(text) => format!("token={text}"),
            }),
            user.username.map(|name| format!("user={}", name.value)),
            user.certificate.map(|_| "certificate".into()),
            user.exec
                .map(|exec| format!("exec={}", exec.command.display())),
        ];
        let parts: Vec<_> = parts.into_iter().flatten().collect();
        parts.join(" ").replace(self.path(), "~")
    }
}

const POD: Variables = &[
    ("KUBERNETES_SERVICE_HOST", "fd00::1"),
    ("KUBERNETES_SERVICE_PORT", "443"),
];
const FROM_POD: &str = "https://[fd00::1]:443 ca token=~/token";

#[test]
#[rustfmt::skip]
fn arguments_win_over_variables_and_both_over_files() {
    let exec = json!([{"api_version": "client.authentication.k8s.io/v1", "command": "login"}]);
    let pod_and_host = [POD, &[("KUBE_HOST", "other"), ("KUBE_CONFIG_PATH", "~/first")]].concat();
    let cases: &[(Value, Variables, &str)] = &[
        (json!({"host": "https://a"}), &[("KUBE_HOST", "https://b")], "https://a"),
        (json!({"host": ""}), &[("KUBE_HOST", "https://b"), ("KUBE_TOKEN", "t")], "https://b token=t"),
        (json!({"config_path": "~/first"}), &[], FROM_FIRST),
        (json!({"config_path": "~/first"}), &[("KUBE_TOKEN", "t")], "https://one name=inner ca token=t"),
        (json!({"config_path": "~/first", "host": "a:6443"}), &[], "https://a:6443 ca token=s3cret"),
        (json!({"config_path": "~/first", "insecure": true}), &[], "https://one name=inner insecure token=s3cret"),
        (json!({"config_path": "~/first", "insecure": false}), &[("KUBE_INSECURE", "true")], FROM_FIRST),
        (json!({"config_path": "~/first", "username": "u"}), &[], "https://one name=inner ca user=u"),
        (json!({"config_path": "~/sub/second", "proxy_url": "http://argument"}), &[], FROM_SECOND),
        // Which files, and which part of them.
        (json!({"config_paths": ["~/absent", "~/first", "~/sub/second"]}), &[], FROM_FIRST),
        (json!({"config_paths": ["~/first", "~/sub/second"]}), &[("KUBE_CTX", "two")], FROM_SECOND),
        (json!({"config_paths": ["~/first"]}), &[("KUBE_CONFIG_PATHS", "~/sub/second")], FROM_FIRST),
        (json!({"config_paths": ["~/first"]}), &[("KUBE_CONFIG_PATH", "~/sub/second")], FROM_SECOND),
        (json!({"config_context_cluster": "one"}), &[("KUBE_CONFIG_PATHS", "~/sub/second:~/first")], "https://shadowed token=~/sub/token"),
        (json!({"config_path": "~/first", "config_context_auth_info": "plugin"}), &[], "https://one name=inner ca exec=~/bin/login"),
        (json!({"host": "https://a", "config_context": "no-file"}), &[], "https://a"),
        (json!({"in_cluster": true}), &pod_and_host, FROM_POD),
        // A static credential disables exec.
        (json!({"host": "a", "exec": exec}), &[], "https://a exec=login"),
        (json!({"host": "a", "exec": exec, "token": "t"}), &[], "https://a token=t"),
        (json!({"host": "a", "exec": exec, "client_certificate": "c", "client_key": "k"}), &[], "https://a certificate"),
        (json!({"config_path": "~/first", "exec": exec}), &[], FROM_FIRST),
        // No credential crosses a network in clear text.
        (json!({"host": "a:8001"}), &[], "http://a:8001"),
        (json!({"host": "a", "insecure": true}), &[], "https://a insecure"),
        (json!({"host": "http://a", "token": "t"}), &[], "http://a"),
        (json!({"host": "http://127.0.0.1", "token": "t"}), &[], "http://127.0.0.1 token=t"),
    ];
    let home = Home::new();
    for (arguments, variables, expected) in cases {
        assert_eq!(home.provider(arguments.clone(), variables), *expected, "{arguments} {variables:?}");
    }
}

#[test]
#[rustfmt::skip]
fn the_environments_proxy_comes_last_and_has_exceptions() {
    let cases = [
        ("https://api.corp", None, "", Some("secure")),
        ("http://api.corp", None, "", Some("plain")),
        ("https://api.corp", Some("socks5://argument"), "*", Some("argument")),
        ("https://api.corp", None, "other, .corp", None),
        ("https://api.corp", None, "*.corp", None),
        ("https://api.corp:6443", None, "api.corp:6443", None),
        ("https://api.corp:6443", None, "api.corp:443,pi.corp,", Some("secure")),
        ("https://10.1.2.3", None, "10.0.0.0/8", None),
        ("https://10.1.2.3", None, "*", None),
        ("https://127.0.0.1", None, "", None),
    ];
    let home = Home::new();
    for (host, proxy_url, no_proxy, expected) in cases {
        let variables = [("HTTPS_PROXY", "secure:3128"), ("http_proxy", "http://plain"), ("no_proxy", no_proxy)];
        let outcome = home.provider(json!({"host": host, "proxy_url": proxy_url}), &variables);
        let proxy = expected.map(|proxy| format!(" proxy={proxy}")).unwrap_or_default();
        assert_eq!(outcome, format!("{host}{proxy}"), "NO_PROXY={no_proxy}");
    }
}

#[test]
#[rustfmt::skip]
fn an_error_names_the_culprit_and_quotes_no_secret() {
    let home = Home::new();
    home.write(".kube/config", FIRST);
    home.write("broken", "users:\n- name: a\n  user: s3cret\n");
    let ambient = [POD, &[("KUBECONFIG", "~/first")]].concat();
    let cases: &[(Value, Variables, &str)] = &[
        (json!({"token": "s3cret"}), &ambient, "no cluster is configured"),
        (json!({"in_cluster": true}), &[], "not a pod"),
        (json!({"in_cluster": true, "host": "a"}), POD, "`in_cluster` and `host`"),
        (json!({"config_path": "a", "config_paths": ["b"]}), &[], "`config_paths` and `config_path`"),
        (json!({"host": "a"}), &[("KUBE_CONFIG_PATH", "~/absent")], "KUBE_CONFIG_PATH names no file"),
        (json!({"config_path": "~/broken"}), &[], "`config_path`: cannot use ~/broken: it is not a valid kubeconfig at line 3"),
        (json!({"config_path": "~/first"}), &[("KUBE_CTX", "nope")], r#"KUBE_CTX names the context "nope""#),
        (json!({"config_path": "~/first", "config_context": "legacy"}), &[], r#"`auth-provider` of user "legacy""#),
        (json!({"host": "https://u:s3cret@a:1"}), &[], "`host` must look like"),
        (json!({"host": "https://a:port"}), &[], "`host` must look like"),
        (json!({"host": "ftp://a"}), &[], "`host` must look like"),
        (json!({"host": "a", "proxy_url": "ftp://u:s3cret@p"}), &[], "`proxy_url` must be"),
        (json!({"host": "a", "cluster_ca_certificate": "LS0tLS1CRUdJTg=="}), &[], "`cluster_ca_certificate` holds no PEM"),
        (json!({"host": "a", "client_key": "s3cret"}), &[], "`client_key` needs a client certificate"),
        (json!({"host": "a", "tls_server_name": "a b"}), &[], "`tls_server_name` is not"),
        (json!({"host": "a", "exec": [{"command": "c", "api_version": "v1"}]}), &[], "`exec` needs the API version"),
        (json!({"host": "a", "token": "s3cret"}), &[("KUBE_USER", "u")], "`token` and KUBE_USER"),
        (json!({"host": "a"}), &[("KUBE_INSECURE", "maybe")], "KUBE_INSECURE must be"),
        (json!({"host": "a"}), &[("TEARDOWN_EXEC_TIMEOUT", "0s")], "TEARDOWN_EXEC_TIMEOUT must be"),
    ];
    for (arguments, variables, expected) in cases {
        let error = home.provider(arguments.clone(), variables);
        assert!(error.contains(expected) && !error.contains("s3cret"), "{arguments}: {error}");
    }
}

#[test]
fn the_command_line_looks_where_kubectl_does() {
    let home = Home::new();
    assert!(
        home.kubectl(None, None, &[])
            .starts_with("no cluster is configured")
    );
    assert_eq!(home.kubectl(None, None, POD), FROM_POD);
    assert!(
        home.kubectl(None, Some("one"), POD)
            .starts_with("--context names")
    );
    let mistyped = [POD, &[("KUBECONFIG", "~/absent")]].concat();
    assert!(
        home.kubectl(None, None, &mistyped)
            .starts_with("KUBECONFIG names no file")
    );

    home.write(".kube/config", SECOND);
    assert!(
        home.kubectl(None, None, POD)
            .ends_with("token=~/.kube/token")
    );
    let list = [("KUBECONFIG", "~/first::~/sub/second")];
    assert_eq!(home.kubectl(None, None, &list), FROM_FIRST);
    assert_eq!(home.kubectl(None, Some("two"), &list), FROM_SECOND);
    assert_eq!(home.kubectl(Some("~/sub/second"), None, &list), FROM_SECOND);
}

#[test]
#[rustfmt::skip]
fn the_command_line_follows_the_providers_variables_or_refuses() {
    let home = Home::new();
    home.write(".kube/config", FIRST);
    let both = ("KUBECONFIG", "~/first:~/sub/second");
    let (first, second) = (("KUBECONFIG", "~/first"), ("KUBE_CONFIG_PATH", "~/sub/second"));
    let (host, token) = (("KUBE_HOST", "https://three"), ("KUBE_TOKEN", "t"));
    let cases: &[(Option<&str>, Option<&str>, Variables, &str)] = &[
        (None, None, &[both, ("KUBE_CTX", "two")], FROM_SECOND),
        (None, None, &[both, ("KUBE_CTX_CLUSTER", "two")], "https://two/prefix"),
        (None, Some("one"), &[both, ("KUBE_CTX", "two"), ("KUBE_CTX_CLUSTER", "two")], FROM_FIRST),
        (None, None, &[("KUBE_CTX", "two")], r#"KUBE_CTX names the context "two""#),
        (Some("~/first"), None, &[("KUBE_CTX", "two")], r#"KUBE_CTX names the context "two""#),
        (None, None, &[second], FROM_SECOND),
        (None, None, &[("KUBE_CONFIG_PATHS", "~/sub/second")], FROM_SECOND),
        (None, None, &[first, ("KUBE_CONFIG_PATH", "~/first")], FROM_FIRST),
        (None, None, &[first, second], "KUBECONFIG leads to https://one, and KUBE_CONFIG_PATH to https://two"),
        (Some("~/first"), None, &[second], FROM_FIRST),
        (None, None, &[host, token], "https://three token=t"),
        (None, None, &[first, host], "KUBECONFIG leads to https://one, and KUBE_HOST to https://three"),
        (Some("~/first"), None, &[host], "--kubeconfig leads to https://one, and KUBE_HOST"),
        (Some("~/first"), Some("one"), &[host, token], FROM_FIRST),
        (None, None, &[first, token], FROM_FIRST),
    ];
    for (file, context, variables, expected) in cases {
        let outcome = home.kubectl(*file, *context, variables);
        assert!(outcome.starts_with(expected), "{file:?} {context:?} {variables:?}: {outcome}");
    }
}

#[test]
fn a_kubeconfig_reads_the_same_however_it_was_saved() {
    let as_value: Value = serde_saphyr::from_str(FIRST).unwrap();
    let windows = format!("\u{feff}{}", FIRST.replace('\n', "\r\n"));
    let files = [
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        windows.into_bytes(),
        format!("{as_value:#}").replace("  ", "\t").into_bytes(),
        format!("---\n# saved by hand{FIRST}...\n").into_bytes(),
        format!("{FIRST}---\n").into_bytes(),
    ];
    let home = Home::new();
    home.write("empty", "");
    home.write(
        "nulls",
        "clusters: null\ncontexts:\nusers: []\ncurrent-context: ''\n",
    );
    for (index, file) in files.iter().enumerate() {
        home.write("saved", file);
        let outcome = home.provider(
            json!({"config_paths": ["~/empty", "~/nulls", "~/saved"]}),
            &[],
        );
        assert_eq!(outcome, FROM_FIRST, "file {index}");
    }
}
