//! Kubeconfig files: parsing, merging, and choosing a context.

use std::{
    collections::BTreeMap,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::{
    SettingsError,
    exec::Plugin,
    oidc::{Login, Tokens},
    profile::{Impersonation, Profile, User},
    source::{Material, Sourced, read_text},
};
use crate::plan::json_size;
use crate::plan::yaml::{Dialect, Excess, MOST_NODES};

/// Any number of files, merged. The first to define a name wins.
#[derive(Default)]
pub(super) struct Kubeconfig {
    current_context: Option<Sourced<String>>,
    contexts: BTreeMap<String, Context>,
    clusters: BTreeMap<String, Profile>,
    users: BTreeMap<String, User>,
}

/// What to use in place of the current context, or of its parts.
#[derive(Default)]
pub(super) struct Choice {
    pub context: Option<Sourced<String>>,
    pub cluster: Option<Sourced<String>>,
    pub user: Option<Sourced<String>>,
}

impl Kubeconfig {
    /// Skips files that do not exist, as kubectl does. `None` if none does.
    pub fn read(paths: &Sourced<Vec<PathBuf>>) -> Result<Option<Self>, SettingsError> {
        let mut merged: Option<Self> = None;
        for path in &paths.value {
            let unreadable = |problem: String| SettingsError::Kubeconfig {
                origin: paths.origin.clone(),
                path: path.clone(),
                problem,
            };
            match read_text(path) {
                Ok(text) => merged
                    .get_or_insert_default()
                    .add(&text, path)
                    .map_err(unreadable)?,
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(unreadable(error.to_string())),
            }
        }
        Ok(merged)
    }

    fn add(&mut self, text: &str, path: &Path) -> Result<(), String> {
        let file = parse(text)?;
        let place = |kind, name: &str| Place {
            entry: format!("{kind} {name:?} in {}", path.display()),
            file: path,
            folder: path.parent().unwrap_or(path),
        };
        if self.current_context.is_none() {
            let origin = format!("`current-context` in {}", path.display());
            self.current_context =
                present(file.current_context).map(|name| Sourced::new(name, origin));
        }
        for (name, context) in entries(file.contexts) {
            self.contexts.entry(name).or_insert(context);
        }
        for (name, cluster) in entries(file.clusters) {
            let cluster = cluster.into_profile(&place("cluster", &name));
            self.clusters.entry(name).or_insert(cluster);
        }
        for (name, user) in entries(file.users) {
            let user = user.into_user(&name, &place("user", &name));
            self.users.entry(name).or_insert(user);
        }
        Ok(())
    }

    pub fn oidc_login(&self, user: &str) -> Option<Login> {
        self.users.get(user)?.oidc.clone()
    }

    pub fn select(&self, choice: Choice) -> Result<Profile, SettingsError> {
        let name = choice.context.or_else(|| self.current_context.clone());
        let context = look_up("context", &self.contexts, name.as_ref())?;
        let name = name.map(|name| name.value);
        let origin = format!("context {:?}", name.as_deref().unwrap_or_default());
        let of_context = |part| present(part).map(|part| Sourced::new(part, &origin));
        let cluster = choice.cluster.or(of_context(context.cluster));
        let user = choice.user.or(of_context(context.user));
        Ok(Profile {
            context: name,
            namespace: present(context.namespace),
            user: look_up("user", &self.users, user.as_ref())?,
            ..look_up("cluster", &self.clusters, cluster.as_ref())?
        })
    }
}

fn look_up<T: Clone + Default>(
    kind: &str,
    defined: &BTreeMap<String, T>,
    name: Option<&Sourced<String>>,
) -> Result<T, SettingsError> {
    let Some(Sourced {
        value: name,
        origin,
    }) = name
    else {
        return Ok(T::default());
    };
    defined.get(name).cloned().ok_or_else(|| {
        let known: Vec<_> = defined.keys().take(20).collect();
        let problem = format!("names the {kind} {name:?}, but the kubeconfig has only {known:?}");
        SettingsError::invalid(origin, problem)
    })
}

/// The parsers' own messages quote the input, so only their position is passed on.
fn parse(text: &str) -> Result<File, String> {
    if text.trim_start().starts_with(['{', '[']) && json_size::nodes(text.as_bytes()) > MOST_NODES {
        return Err(format!("it {}", Excess::Nodes));
    }
    // JSON is YAML, except where it is indented with tabs.
    if let Ok(file) = serde_json::from_str(text) {
        return Ok(file);
    }
    match serde_saphyr::from_multiple_with_options::<File>(text, Dialect::Credentials.options()) {
        Ok(documents) => Ok(documents.into_iter().next().unwrap_or_default()),
        Err(error) => Err(match (Excess::of(&error), error.location()) {
            (Some(excess), _) => format!("it {excess}"),
            (None, Some(at)) => format!(
                "it is not a valid kubeconfig at line {}, column {}",
                at.line(),
                at.column()
            ),
            (None, None) => "it is not a valid kubeconfig".into(),
        }),
    }
}

fn present(value: Option<String>) -> Option<String> {
    value.filter(|value| !value.is_empty())
}

fn entries<T: Default>(list: Option<Vec<Named<T>>>) -> impl Iterator<Item = (String, T)> {
    let named = list.into_iter().flatten();
    named.map(|entry| {
        (
            entry.name.unwrap_or_default(),
            entry.value.unwrap_or_default(),
        )
    })
}

/// An entry of one file. Its relative paths start at that file's folder.
struct Place<'a> {
    entry: String,
    file: &'a Path,
    folder: &'a Path,
}

impl Place<'_> {
    fn origin(&self, field: &str) -> String {
        format!("`{field}` of {}", self.entry)
    }

    fn text(&self, field: &str, value: Option<String>) -> Option<Sourced<String>> {
        Some(Sourced::new(present(value)?, self.origin(field)))
    }

    fn file(&self, field: &str, path: Option<String>) -> Option<Sourced<Material>> {
        Some(
            self.text(field, path)?
                .map(|path| Material::File(self.folder.join(path))),
        )
    }

    fn pem(
        &self,
        field: &str,
        data: Option<String>,
        path: Option<String>,
    ) -> Option<Sourced<Material>> {
        let data = self.text(&format!("{field}-data"), data);
        data.map(|data| data.map(Material::Base64))
            .or_else(|| self.file(field, path))
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    current_context: Option<String>,
    contexts: Option<Vec<Named<Context>>>,
    clusters: Option<Vec<Named<ClusterEntry>>>,
    users: Option<Vec<Named<UserEntry>>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: Option<String>,
    #[serde(
        alias = "context",
        alias = "cluster",
        alias = "user",
        alias = "extension"
    )]
    value: Option<T>,
}

#[derive(Clone, Default, Deserialize)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
    namespace: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct ClusterEntry {
    server: Option<String>,
    tls_server_name: Option<String>,
    insecure_skip_tls_verify: Option<bool>,
    certificate_authority: Option<String>,
    certificate_authority_data: Option<String>,
    proxy_url: Option<String>,
    extensions: Option<Vec<Named<serde_json::Value>>>,
}

impl ClusterEntry {
    fn into_profile(self, place: &Place) -> Profile {
        let insecure = self.insecure_skip_tls_verify == Some(true);
        Profile {
            server: place.text("server", self.server),
            tls_server_name: place.text("tls-server-name", self.tls_server_name),
            authority: place.pem(
                "certificate-authority",
                self.certificate_authority_data,
                self.certificate_authority,
            ),
            insecure: insecure.then(|| place.origin("insecure-skip-tls-verify")),
            proxy: place.text("proxy-url", self.proxy_url),
            exec_extension: entries(self.extensions)
                .find(|(name, _)| name == "client.authentication.k8s.io/exec")
                .map(|(_, extension)| extension),
            ..Profile::default()
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct UserEntry {
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    username: Option<String>,
    password: Option<String>,
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    client_key: Option<String>,
    client_key_data: Option<String>,
    exec: Option<ExecEntry>,
    auth_provider: Option<AuthProvider>,
    #[serde(flatten)]
    impersonation: Impersonation,
}

#[derive(Deserialize)]
struct AuthProvider {
    name: Option<String>,
    config: Option<AuthProviderConfig>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct AuthProviderConfig {
    id_token: Option<String>,
    refresh_token: Option<String>,
    idp_issuer_url: Option<String>,
    idp_certificate_authority: Option<String>,
    idp_certificate_authority_data: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
}

impl AuthProvider {
    /// Nothing unless it has all that a refresh needs.
    fn login(&self, user: &str, place: &Place) -> Option<Login> {
        let config = (self.config.clone()).filter(|_| self.name.as_deref() == Some("oidc"))?;
        Some(Login {
            origin: place.origin("auth-provider"),
            file: place.file.to_owned(),
            user: user.to_owned(),
            issuer: present(config.idp_issuer_url)?,
            client_id: present(config.client_id)?,
            client_secret: config.client_secret,
            authority: place.pem(
                "idp-certificate-authority",
                config.idp_certificate_authority_data,
                config.idp_certificate_authority,
            ),
            tokens: Tokens {
                id: present(config.id_token),
                refresh: present(config.refresh_token)?,
            },
            proxy_variables: BTreeMap::new(),
        })
    }
}

impl UserEntry {
    fn into_user(self, name: &str, place: &Place) -> User {
        let auth_provider = self
            .auth_provider
            .as_ref()
            .map(|_| place.origin("auth-provider"));
        let oidc = (self.auth_provider.as_ref()).and_then(|provider| provider.login(name, place));
        let id_token = self
            .auth_provider
            .filter(|_| oidc.is_none())
            .and_then(|provider| provider.config?.id_token);
        let token = place
            .text("token", self.token)
            .or(place.text("id-token", id_token));
        User {
            token: place
                .file("tokenFile", self.token_file)
                .or(token.map(|token| token.map(Material::Text))),
            username: place.text("username", self.username),
            password: place.text("password", self.password),
            certificate: place.pem(
                "client-certificate",
                self.client_certificate_data,
                self.client_certificate,
            ),
            key: place.pem("client-key", self.client_key_data, self.client_key),
            exec: self.exec.map(|exec| exec.into_plugin(place)),
            oidc,
            auth_provider,
            impersonation: self.impersonation,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExecEntry {
    api_version: Option<String>,
    command: Option<PathBuf>,
    args: Option<Vec<String>>,
    env: Option<Vec<Named<String>>>,
    install_hint: Option<String>,
    provide_cluster_info: Option<bool>,
    interactive_mode: Option<String>,
}

impl ExecEntry {
    fn into_plugin(self, place: &Place) -> Plugin {
        let command = self.command.unwrap_or_default();
        let is_path = command.components().count() > 1;
        Plugin {
            origin: place.origin("exec"),
            api_version: self.api_version.unwrap_or_default(),
            command: if is_path {
                place.folder.join(command)
            } else {
                command
            },
            args: self.args.unwrap_or_default(),
            env: entries(self.env).collect(),
            install_hint: present(self.install_hint),
            wants_cluster: self.provide_cluster_info == Some(true),
            needs_terminal: self.interactive_mode.as_deref() == Some("Always"),
        }
    }
}
