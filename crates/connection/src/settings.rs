//! Decides which cluster is meant and how to reach it. Reads files, but contacts and runs nothing.

use std::fmt;
use std::panic::RefUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use teardown_support::text::read_text;

use crate::ConnectionArguments;
use crate::endpoint::{Endpoint, proxy_variables};
use crate::error::SettingsError;
use crate::kubeconfig::{Choice, Kubeconfig};
use crate::profile::{Profile, User, setting};
use crate::prompt::Screen;
use crate::source::{Env, Material, Sourced, variable};

const SERVICE_ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// A cluster's address and the source of our credentials for it.
#[derive(Clone)]
pub struct Settings {
    context: Option<String>,
    unchosen_contexts: Vec<String>,
    namespace: Option<String>,
    pub(super) endpoint: Endpoint,
    pub(super) user: User,
    pub(super) exec_timeout: Option<Duration>,
    pub(super) screen: Option<Screen>,
}

impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Settings")
            .field("server", &self.server())
            .field("context", &self.context)
            .finish_non_exhaustive()
    }
}

impl Settings {
    /// Uses only what the arguments and the `KUBE_*` variables name, and guesses no cluster.
    pub fn for_provider(
        arguments: &ConnectionArguments,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingsError> {
        if let Some((_, message)) = arguments.conflicts().into_iter().next() {
            return Err(SettingsError::Invalid(message));
        }
        let profile = if arguments.in_cluster == Some(true) {
            let pod = service_account(env).ok_or(SettingsError::NoCluster(
                "`in_cluster` is set, but KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are \
                 not, so this is not a pod",
            ))?;
            Profile::from_arguments(arguments, &|_| None)?.over(pod)
        } else {
            Profile::from_arguments(arguments, env)?.over(named_kubeconfig(arguments, env)?)
        };
        let advice = "set `host`, `in_cluster`, or `config_path` with a current context or \
                      `config_context`. KUBECONFIG and ~/.kube/config are never read unasked";
        Self::resolve(profile, env, advice)
    }

    /// Looks where kubectl does, and follows the provider's variables too, since a job that sets
    /// those means that cluster. A flag wins over them. It refuses if the two name different servers.
    pub fn for_command_line(
        kubeconfig: Option<&Path>,
        context: Option<&str>,
        env: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, SettingsError> {
        let unset = &ConnectionArguments::default();
        let flag = kubeconfig.map(|path| Sourced::new(vec![path.to_owned()], "--kubeconfig"));
        let of_kubectl = variable(env, "KUBECONFIG").map(|list| list.map(split_paths));
        let of_provider = kubeconfig_paths(unset, env).filter(|_| flag.is_none());
        let host = variable(env, "KUBE_HOST").filter(|_| context.is_none());
        let choice = || match context {
            Some(name) => Choice {
                context: Some(Sourced::new(name.to_owned(), "--context")),
                ..Choice::default()
            },
            None => choice(unset, env),
        };
        let advice =
            "pass --kubeconfig or set KUBECONFIG, and pass --context if it has no current one";
        let in_files = |paths| read_required(paths, env)?.select(choice());
        let named = flag.or(of_kubectl);
        let variable_origin =
            (host.map(|it| it.origin)).or(of_provider.clone().map(|it| it.origin));
        let Some(variable_origin) = variable_origin else {
            let profile = match named {
                Some(paths) => in_files(paths)?,
                None => by_default(choice(), env)?,
            };
            return Self::resolve(profile, env, advice);
        };
        let file = of_provider.map(in_files).transpose()?.unwrap_or_default();
        // The variables' credentials are not for a server that --context chose.
        let profile = match context {
            Some(_) => file,
            None => Profile::from_arguments(unset, env)?.over(file),
        };
        let theirs = Self::resolve(profile, env, advice)?;
        let Some(paths) = named else {
            return Ok(theirs);
        };
        let origin = paths.origin.clone();
        let own = Self::resolve(in_files(paths)?, env, advice)?;
        if own.server() != theirs.server() {
            return Err(SettingsError::Invalid(format!(
                "{origin} leads to {}, and {variable_origin} to {}. Unset one, or pass --kubeconfig and --context",
                own.server(),
                theirs.server()
            )));
        }
        Ok(own)
    }

    /// `show` gets each line that a waiting exec plugin writes to standard error, and says whether
    /// a person may be reading. It must not log the line.
    pub fn showing_prompts(
        mut self,
        show: impl Fn(&str) -> bool + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        self.screen = Some(Arc::new(show));
        self
    }

    /// The API server's URL, with no trailing slash.
    pub fn server(&self) -> String {
        self.endpoint.server()
    }

    /// The host that is dialled, and then the API server's if that is behind a proxy.
    pub fn hosts(&self) -> Vec<String> {
        let proxy = self.endpoint.proxy.iter().map(|it| it.value.uri().clone());
        let all = proxy.chain(self.server().parse::<http::Uri>());
        all.filter_map(|it| Some(it.host()?.trim_matches(['[', ']']).to_lowercase()))
            .collect()
    }

    /// The kubeconfig context in use.
    pub fn context(&self) -> Option<&str> {
        self.context.as_deref()
    }

    /// The kubeconfig's contexts, if it has several and only its current one chose the server.
    pub fn unchosen_contexts(&self) -> &[String] {
        &self.unchosen_contexts
    }

    /// The namespace of the context or of the pod.
    pub fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref()
    }

    fn resolve(profile: Profile, env: Env, advice: &'static str) -> Result<Self, SettingsError> {
        let server = profile
            .server
            .as_ref()
            .ok_or(SettingsError::NoCluster(advice))?;
        let endpoint = Endpoint::resolve(server, &profile, env)?;
        let mut user = usable(profile.user)?;
        if let Some(login) = &mut user.oidc {
            login.proxy_variables = proxy_variables(env);
        }
        if !endpoint.is_private() {
            tracing::warn!("no credentials are sent over plain HTTP");
            user = User::default();
        }
        Ok(Self {
            context: profile.context,
            unchosen_contexts: profile.unchosen_contexts,
            namespace: profile.namespace,
            endpoint,
            user,
            exec_timeout: exec_timeout(env)?,
            screen: None,
        })
    }
}

/// Drops what is overruled, and refuses what is contradictory or incomplete.
fn usable(mut user: User) -> Result<User, SettingsError> {
    if let (Some(token), Some(username)) = (&user.token, &user.username) {
        let problem = format!(
            "and {} cannot be used together; remove one",
            username.origin
        );
        return Err(SettingsError::invalid(&token.origin, problem));
    }
    match (&user.certificate, &user.key) {
        (Some(certificate), None) => {
            return Err(SettingsError::invalid(
                &certificate.origin,
                "needs a client key too",
            ));
        }
        (None, Some(key)) => {
            return Err(SettingsError::invalid(
                &key.origin,
                "needs a client certificate too",
            ));
        }
        _ => {}
    }
    if user.token.is_some() || user.username.is_some() {
        user.oidc = None;
    }
    if user.has_static_credential() {
        user.exec = None;
    } else if let Some(plugin) = &user.exec {
        plugin.check()?;
    } else if let Some(origin) = &user.auth_provider {
        return Err(SettingsError::invalid(
            origin,
            "is not supported; use an `exec` plugin",
        ));
    }
    Ok(user)
}

/// `~/.kube/config`, or else the pod's service account.
fn by_default(choice: Choice, env: Env) -> Result<Profile, SettingsError> {
    let path = home(env).map(|home| home.join(".kube").join("config"));
    let paths = Sourced::new(Vec::from_iter(path), "the default kubeconfig");
    match Kubeconfig::read(&paths)? {
        None if choice.context.is_none() => Ok(service_account(env).unwrap_or_default()),
        files => files.unwrap_or_default().select(choice),
    }
}

fn named_kubeconfig(given: &ConnectionArguments, env: Env) -> Result<Profile, SettingsError> {
    match kubeconfig_paths(given, env) {
        Some(paths) => read_required(paths, env)?.select(choice(given, env)),
        None => Ok(Profile::default()),
    }
}

fn kubeconfig_paths(given: &ConnectionArguments, env: Env) -> Option<Sourced<Vec<PathBuf>>> {
    let listed: Vec<_> = given
        .config_paths
        .iter()
        .flatten()
        .map(PathBuf::from)
        .collect();
    setting(&given.config_path, "config_path", env, "KUBE_CONFIG_PATH")
        .map(|path| path.map(|path| vec![path.into()]))
        .or_else(|| (!listed.is_empty()).then(|| Sourced::new(listed, "`config_paths`")))
        .or_else(|| Some(variable(env, "KUBE_CONFIG_PATHS")?.map(split_paths)))
}

fn choice(given: &ConnectionArguments, env: Env) -> Choice {
    Choice {
        context: setting(&given.config_context, "config_context", env, "KUBE_CTX"),
        cluster: setting(
            &given.config_context_cluster,
            "config_context_cluster",
            env,
            "KUBE_CTX_CLUSTER",
        ),
        user: setting(
            &given.config_context_auth_info,
            "config_context_auth_info",
            env,
            "KUBE_CTX_AUTH_INFO",
        ),
    }
}

fn read_required(paths: Sourced<Vec<PathBuf>>, env: Env) -> Result<Kubeconfig, SettingsError> {
    let expand = |path: PathBuf| match (path.strip_prefix("~"), home(env)) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path,
    };
    let paths = paths.map(|paths| paths.into_iter().map(expand).collect());
    Kubeconfig::read(&paths)?.ok_or_else(|| {
        let problem = format!("names no file that exists: {:?}", paths.value);
        SettingsError::invalid(&paths.origin, problem)
    })
}

fn split_paths(list: String) -> Vec<PathBuf> {
    std::env::split_paths(&list).collect()
}

fn home(env: Env) -> Option<PathBuf> {
    let home = variable(env, "HOME").or_else(|| variable(env, "USERPROFILE"))?;
    Some(home.value.into())
}

fn service_account(env: Env) -> Option<Profile> {
    let host = variable(env, "KUBERNETES_SERVICE_HOST")?;
    let port = variable(env, "KUBERNETES_SERVICE_PORT")?.value;
    let folder = variable(env, "TEARDOWN_SERVICE_ACCOUNT_DIR");
    let folder = Path::new(
        folder
            .as_ref()
            .map_or(SERVICE_ACCOUNT_DIR, |folder| &folder.value),
    );
    let file = |name| {
        Sourced::new(
            Material::File(folder.join(name)),
            "the pod's service account",
        )
    };
    let namespace = read_text(&folder.join("namespace")).ok();
    Some(Profile {
        namespace: namespace.map(|name| name.trim().to_owned()),
        server: Some(host.map(|host| match host.contains(':') {
            true => format!("https://[{host}]:{port}"),
            false => format!("https://{host}:{port}"),
        })),
        authority: Some(file("ca.crt")),
        user: User {
            token: Some(file("token")),
            ..User::default()
        },
        ..Profile::default()
    })
}

fn exec_timeout(env: Env) -> Result<Option<Duration>, SettingsError> {
    let Some(Sourced { value, origin }) = variable(env, "TEARDOWN_EXEC_TIMEOUT") else {
        return Ok(None);
    };
    let timeout = value.parse().ok().filter(jiff::SignedDuration::is_positive);
    timeout
        .map(|timeout| Some(timeout.unsigned_abs()))
        .ok_or_else(|| SettingsError::invalid(origin, "must be a duration such as 90s"))
}
