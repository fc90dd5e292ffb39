//! Kubeconfig files: parsing, merging, and choosing a context.

use std::collections::{BTreeMap, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use kube::config::{AuthInfo, Cluster};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use teardown_support::json_size;
use teardown_support::text::read_text;
use teardown_support::yaml::{Dialect, Excess, MOST_NODES};

use crate::SettingsError;
use crate::profile::{Impersonation, Login, Plugin, Profile, Tokens, User};
use crate::source::{Material, Sourced};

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
            let cluster = profile(cluster, &place("cluster", &name));
            self.clusters.entry(name).or_insert(cluster);
        }
        for (name, user) in entries(file.users) {
            let user = credentials(user, &name, &place("user", &name));
            self.users.entry(name).or_insert(user);
        }
        Ok(())
    }

    pub fn oidc_login(&self, user: &str) -> Option<Login> {
        self.users.get(user)?.oidc.clone()
    }

    pub fn select(&self, choice: Choice) -> Result<Profile, SettingsError> {
        let is_implicit =
            choice.context.is_none() && choice.cluster.is_none() && self.contexts.len() > 1;
        let name = choice.context.or_else(|| self.current_context.clone());
        let context = look_up("context", &self.contexts, name.as_ref())?;
        let name = name.map(|name| name.value);
        let origin = format!("context {:?}", name.as_deref().unwrap_or_default());
        let of_context = |part| present(part).map(|part| Sourced::new(part, &origin));
        let cluster = choice.cluster.or(of_context(context.cluster));
        let user = choice.user.or(of_context(context.user));
        Ok(Profile {
            context: name,
            unchosen_contexts: self
                .contexts
                .keys()
                .filter(|_| is_implicit)
                .cloned()
                .collect(),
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

/// kube's own outer types refuse a whole file for one context that lacks a cluster. kubectl does not.
#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    current_context: Option<String>,
    contexts: Option<Vec<Named<Context>>>,
    clusters: Option<Vec<Named<Cluster>>>,
    users: Option<Vec<Named<UserEntry>>>,
}

#[derive(Deserialize)]
struct Named<T> {
    name: Option<String>,
    #[serde(alias = "context", alias = "cluster", alias = "user")]
    value: Option<T>,
}

#[derive(Clone, Default, Deserialize)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
    namespace: Option<String>,
}

#[derive(Default, Deserialize)]
struct UserEntry {
    #[serde(rename = "auth-provider")]
    auth_provider: Option<AuthProvider>,
    exec: Option<ExecEntry>,
    #[serde(flatten)]
    user: AuthInfo,
}

/// kube's type refuses `config: null`, which gcloud used to write.
#[derive(Deserialize)]
struct AuthProvider {
    name: Option<String>,
    config: Option<HashMap<String, Option<String>>>,
}

impl AuthProvider {
    fn field(&self, name: &str) -> Option<String> {
        present(self.config.as_ref()?.get(name)?.clone())
    }
}

fn profile(cluster: Cluster, place: &Place) -> Profile {
    let insecure = cluster.insecure_skip_tls_verify == Some(true);
    let mut extensions = cluster.extensions.into_iter().flatten();
    Profile {
        server: place.text("server", cluster.server),
        tls_server_name: place.text("tls-server-name", cluster.tls_server_name),
        authority: place.pem(
            "certificate-authority",
            cluster.certificate_authority_data,
            cluster.certificate_authority,
        ),
        insecure: insecure.then(|| place.origin("insecure-skip-tls-verify")),
        proxy: place.text("proxy-url", cluster.proxy_url),
        exec_extension: extensions
            .find(|it| it.name == "client.authentication.k8s.io/exec")
            .map(|it| it.extension),
        ..Profile::default()
    }
}

fn credentials(
    UserEntry {
        auth_provider,
        exec,
        user,
    }: UserEntry,
    name: &str,
    place: &Place,
) -> User {
    let exposed = |secret: Option<SecretString>| secret.map(|it| it.expose_secret().to_owned());
    let provider = auth_provider.as_ref();
    let oidc = provider.and_then(|it| login(it, name, place));
    let id_token = provider
        .filter(|_| oidc.is_none())
        .and_then(|it| it.field("id-token"));
    let token = place
        .text("token", exposed(user.token))
        .or(place.text("id-token", id_token));
    User {
        token: place
            .file("tokenFile", user.token_file)
            .or(token.map(|token| token.map(Material::Text))),
        username: place.text("username", user.username),
        password: place.text("password", exposed(user.password)),
        certificate: place.pem(
            "client-certificate",
            user.client_certificate_data,
            user.client_certificate,
        ),
        key: place.pem("client-key", exposed(user.client_key_data), user.client_key),
        exec: exec.map(|exec| plugin(exec, place)),
        oidc,
        auth_provider: provider.map(|_| place.origin("auth-provider")),
        impersonation: Impersonation {
            user: user.impersonate,
            uid: user.impersonate_uid,
            groups: user.impersonate_groups,
            extra: user.impersonate_user_extra.map(BTreeMap::from_iter),
        },
    }
}

/// `None` unless the entry has all that an OIDC refresh needs.
fn login(provider: &AuthProvider, user: &str, place: &Place) -> Option<Login> {
    let provider = Some(provider).filter(|it| it.name.as_deref() == Some("oidc"))?;
    let field = |name| provider.field(name);
    Some(Login {
        origin: place.origin("auth-provider"),
        file: place.file.to_owned(),
        user: user.to_owned(),
        issuer: field("idp-issuer-url")?,
        client_id: field("client-id")?,
        client_secret: field("client-secret"),
        authority: place.pem(
            "idp-certificate-authority",
            field("idp-certificate-authority-data"),
            field("idp-certificate-authority"),
        ),
        tokens: Tokens {
            id: field("id-token"),
            refresh: field("refresh-token")?,
        },
        proxy_variables: BTreeMap::new(),
    })
}

/// kube's type refuses an empty `value` or `interactiveMode`, which kubectl accepts.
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

fn plugin(exec: ExecEntry, place: &Place) -> Plugin {
    let command = exec.command.unwrap_or_default();
    Plugin {
        origin: place.origin("exec"),
        api_version: exec.api_version.unwrap_or_default(),
        command: match command.components().count() > 1 {
            true => place.folder.join(command),
            false => command,
        },
        args: exec.args.unwrap_or_default(),
        env: entries(exec.env).collect(),
        install_hint: present(exec.install_hint),
        wants_cluster: exec.provide_cluster_info == Some(true),
        needs_terminal: exec.interactive_mode.as_deref() == Some("Always"),
    }
}
