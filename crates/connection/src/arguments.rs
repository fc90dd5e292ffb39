//! The provider's connection arguments, under the names that hashicorp/kubernetes gives them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

/// How to reach the cluster. An argument wins over its variable, and both over a kubeconfig.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct ConnectionArguments {
    /// The API server, as a URL or `host:port`. Variable: `KUBE_HOST`.
    pub host: Option<String>,
    /// The user for HTTP basic authentication. Variable: `KUBE_USER`.
    pub username: Option<String>,
    /// The password for HTTP basic authentication. Variable: `KUBE_PASSWORD`.
    #[schemars(extend("x-sensitive" = true))]
    pub password: Option<String>,
    /// Accept any certificate from the server. Variable: `KUBE_INSECURE`.
    pub insecure: Option<bool>,
    /// The name to expect in the server's certificate, if not the host's. Variable: `KUBE_TLS_SERVER_NAME`.
    pub tls_server_name: Option<String>,
    /// A client certificate, as PEM. Variable: `KUBE_CLIENT_CERT_DATA`.
    pub client_certificate: Option<String>,
    /// The client certificate's key, as PEM. Variable: `KUBE_CLIENT_KEY_DATA`.
    #[schemars(extend("x-sensitive" = true))]
    pub client_key: Option<String>,
    /// The authorities that sign the server's certificate, as PEM. Variable: `KUBE_CLUSTER_CA_CERT_DATA`.
    pub cluster_ca_certificate: Option<String>,
    /// A kubeconfig file. None is read unless it is named. Variable: `KUBE_CONFIG_PATH`.
    pub config_path: Option<String>,
    /// Kubeconfig files to merge; the first to set a name wins. Variable: `KUBE_CONFIG_PATHS`, separated like `PATH`.
    pub config_paths: Option<Vec<String>>,
    /// The kubeconfig context to use in place of the current one. Variable: `KUBE_CTX`.
    pub config_context: Option<String>,
    /// The kubeconfig user to use in place of the context's. Variable: `KUBE_CTX_AUTH_INFO`.
    pub config_context_auth_info: Option<String>,
    /// The kubeconfig cluster to use in place of the context's. Variable: `KUBE_CTX_CLUSTER`.
    pub config_context_cluster: Option<String>,
    /// A bearer token. It cannot be renewed, so prefer `exec` for tokens that expire. Variable: `KUBE_TOKEN`.
    #[schemars(extend("x-sensitive" = true))]
    pub token: Option<String>,
    /// An `http`, `https` or `socks5` proxy. A kubeconfig's `proxy-url` wins over it. Variable: `KUBE_PROXY_URL`.
    pub proxy_url: Option<String>,
    /// A command that prints credentials, run again when they expire. A token, password or client certificate disables it.
    #[schemars(length(max = 1))]
    pub exec: Option<Vec<ExecArguments>>,
    /// Use the service account of the pod that Terraform runs in, and ignore the `KUBE_*` variables.
    pub in_cluster: Option<bool>,
    /// Has no effect. Accepted so that a `kubernetes` provider block can be copied.
    pub ignore_annotations: Option<Vec<String>>,
    /// Has no effect. Accepted so that a `kubernetes` provider block can be copied.
    pub ignore_labels: Option<Vec<String>>,
    /// Has no effect. Accepted so that a `kubernetes` provider block can be copied.
    #[schemars(length(max = 1))]
    pub experiments: Option<Vec<Experiments>>,
}

/// A credential plugin.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct ExecArguments {
    /// The version of `ExecCredential` that it speaks, such as `client.authentication.k8s.io/v1`.
    #[schemars(extend("x-required" = true))]
    pub api_version: Option<String>,
    /// The program to run.
    #[schemars(extend("x-required" = true))]
    pub command: Option<String>,
    /// Its arguments.
    pub args: Option<Vec<String>>,
    /// Variables to add to its environment.
    #[schemars(extend("x-sensitive" = true))]
    pub env: Option<BTreeMap<String, String>>,
}

/// Switches of the `kubernetes` provider.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Experiments {
    /// Has no effect.
    pub manifest_resource: Option<bool>,
}

impl ConnectionArguments {
    /// The arguments that cannot be used together, each with its message.
    pub fn conflicts(&self) -> Vec<(&'static str, String)> {
        let text = |value: &Option<String>| value.as_ref().is_some_and(|text| !text.is_empty());
        let config_path = ("config_path", text(&self.config_path));
        let config_paths = (
            "config_paths",
            self.config_paths.iter().flatten().next().is_some(),
        );
        let in_cluster = ("in_cluster", self.in_cluster == Some(true));
        let insecure = ("insecure", self.insecure == Some(true));
        let authority = ("cluster_ca_certificate", text(&self.cluster_ca_certificate));
        let exclusive = [
            (config_paths, config_path),
            (in_cluster, config_path),
            (in_cluster, config_paths),
            (in_cluster, ("host", text(&self.host))),
            (insecure, authority),
            (
                ("username", text(&self.username)),
                ("token", text(&self.token)),
            ),
        ];
        let mut conflicts: Vec<_> = exclusive
            .into_iter()
            .filter(|((_, first), (_, second))| *first && *second)
            .map(|((first, _), (second, _))| {
                (
                    first,
                    format!("`{first}` and `{second}` cannot be used together; remove one"),
                )
            })
            .collect();
        if self.exec.as_ref().is_some_and(|blocks| blocks.len() > 1) {
            conflicts.push(("exec", "at most one `exec` block is allowed".into()));
        }
        conflicts
    }
}
