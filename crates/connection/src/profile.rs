//! One layer of connection settings, and the rules for laying one over another.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::source::{Env, Material, Sourced, variable};
use crate::{ConnectionArguments, ExecArguments, SettingsError};

/// What one source (the arguments, a kubeconfig context, a service account) says.
#[derive(Clone, Default)]
pub(super) struct Profile {
    pub context: Option<String>,
    /// The kubeconfig's contexts, if it has several and only its current one chose the server.
    pub unchosen_contexts: Vec<String>,
    pub namespace: Option<String>,
    pub server: Option<Sourced<String>>,
    pub tls_server_name: Option<Sourced<String>>,
    pub authority: Option<Sourced<Material>>,
    /// Where verification was turned off.
    pub insecure: Option<String>,
    pub proxy: Option<Sourced<String>>,
    /// The cluster's settings for its exec plugin.
    pub exec_extension: Option<serde_json::Value>,
    pub user: User,
}

#[derive(Clone, Default)]
pub(super) struct User {
    pub token: Option<Sourced<Material>>,
    pub username: Option<Sourced<String>>,
    pub password: Option<Sourced<String>>,
    pub certificate: Option<Sourced<Material>>,
    pub key: Option<Sourced<Material>>,
    pub exec: Option<Plugin>,
    /// An `auth-provider` that can refresh its token.
    pub oidc: Option<Login>,
    /// Where a legacy `auth-provider` is named.
    pub auth_provider: Option<String>,
    pub impersonation: Impersonation,
}

#[derive(Clone, Default)]
pub(super) struct Impersonation {
    pub user: Option<String>,
    pub uid: Option<String>,
    pub groups: Option<Vec<String>>,
    pub extra: Option<BTreeMap<String, Vec<String>>>,
}

/// An argument, or else its variable. Empty counts as unset, as in hashicorp/kubernetes.
pub(super) fn setting(
    value: &Option<String>,
    argument: &str,
    env: Env,
    name: &str,
) -> Option<Sourced<String>> {
    match value.as_deref() {
        None | Some("") => variable(env, name),
        Some(value) => Some(Sourced::new(value.to_owned(), format!("`{argument}`"))),
    }
}

impl Profile {
    pub fn from_arguments(given: &ConnectionArguments, env: Env) -> Result<Self, SettingsError> {
        let text = |value, argument, name| setting(value, argument, env, name);
        let material =
            |value, argument, name| Some(text(value, argument, name)?.map(Material::Text));
        let exec = given.exec.iter().flatten().next();
        Ok(Self {
            server: text(&given.host, "host", "KUBE_HOST"),
            tls_server_name: text(
                &given.tls_server_name,
                "tls_server_name",
                "KUBE_TLS_SERVER_NAME",
            ),
            authority: material(
                &given.cluster_ca_certificate,
                "cluster_ca_certificate",
                "KUBE_CLUSTER_CA_CERT_DATA",
            ),
            insecure: insecure(given.insecure, env)?,
            proxy: text(&given.proxy_url, "proxy_url", "KUBE_PROXY_URL"),
            user: User {
                token: material(&given.token, "token", "KUBE_TOKEN"),
                username: text(&given.username, "username", "KUBE_USER"),
                password: text(&given.password, "password", "KUBE_PASSWORD"),
                certificate: material(
                    &given.client_certificate,
                    "client_certificate",
                    "KUBE_CLIENT_CERT_DATA",
                ),
                key: material(&given.client_key, "client_key", "KUBE_CLIENT_KEY_DATA"),
                exec: exec.map(plugin),
                ..User::default()
            },
            ..Self::default()
        })
    }

    /// Fills the gaps in this layer from `base`, field by field, with client-go's exceptions.
    pub fn over(self, base: Self) -> Self {
        // The file's name for the certificate belongs to the file's server.
        let base_name = base.tls_server_name.filter(|_| self.server.is_none());
        let (authority, insecure) = match (self.authority, self.insecure) {
            (None, None) => (base.authority, base.insecure),
            trust => trust,
        };
        Self {
            context: base.context,
            unchosen_contexts: match self.server {
                Some(_) => Vec::new(),
                None => base.unchosen_contexts,
            },
            namespace: base.namespace,
            server: self.server.or(base.server),
            tls_server_name: self.tls_server_name.or(base_name),
            authority,
            insecure,
            proxy: base.proxy.or(self.proxy),
            exec_extension: base.exec_extension,
            user: self.user.over(base.user),
        }
    }
}

impl User {
    fn over(self, base: Self) -> Self {
        // A request has one Authorization header, so the upper layer's kind displaces the other.
        let base_token = base.token.filter(|_| self.username.is_none());
        let base_username = base.username.filter(|_| self.token.is_none());
        Self {
            token: self.token.or(base_token),
            username: self.username.or(base_username),
            password: self.password.or(base.password),
            certificate: self.certificate.or(base.certificate),
            key: self.key.or(base.key),
            exec: self.exec.or(base.exec),
            oidc: base.oidc,
            auth_provider: base.auth_provider,
            impersonation: base.impersonation,
        }
    }

    pub fn has_static_credential(&self) -> bool {
        self.token.is_some()
            || self.username.is_some()
            || self.certificate.is_some()
            || self.oidc.is_some()
    }
}

fn insecure(argument: Option<bool>, env: Env) -> Result<Option<String>, SettingsError> {
    if let Some(insecure) = argument {
        return Ok(insecure.then(|| "`insecure`".into()));
    }
    let Some(Sourced { value, origin }) = variable(env, "KUBE_INSECURE") else {
        return Ok(None);
    };
    match value.to_ascii_lowercase().as_str() {
        "1" | "t" | "true" => Ok(Some(origin)),
        "0" | "f" | "false" => Ok(None),
        _ => Err(SettingsError::invalid(origin, "must be true or false")),
    }
}

fn plugin(block: &ExecArguments) -> Plugin {
    Plugin {
        origin: "`exec`".into(),
        api_version: block.api_version.clone().unwrap_or_default(),
        command: block.command.clone().unwrap_or_default().into(),
        args: block.args.clone().unwrap_or_default(),
        env: block.env.clone().unwrap_or_default(),
        ..Plugin::default()
    }
}

#[derive(Clone, Default)]
pub(super) struct Plugin {
    pub origin: String,
    pub api_version: String,
    pub command: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub install_hint: Option<String>,
    pub wants_cluster: bool,
    pub needs_terminal: bool,
}

#[derive(Clone)]
pub(super) struct Login {
    pub origin: String,
    pub file: PathBuf,
    pub user: String,
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub authority: Option<Sourced<Material>>,
    pub tokens: Tokens,
    /// Kept, since only discovery says which host they must be applied to.
    pub proxy_variables: BTreeMap<String, String>,
}

/// No `Debug`, since both are secret.
#[derive(Clone)]
pub(super) struct Tokens {
    pub id: Option<String>,
    pub refresh: String,
}

/// A client certificate and its key, as PEM.
#[derive(Clone, PartialEq)]
pub(super) struct Identity {
    pub certificate: String,
    pub key: String,
}
