//! One look at a part of a release: what is not ready, and what to watch until it may be.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::{join_all, try_join_all};
use serde_json::Value;
use teardown_support::words::excerpt;

use super::error::{NotReady, ReadyError};
use super::probe::Prober;
use super::rules::{JUDGED, why_not_ready};
use super::webhook::{Client, DryRun};
use crate::api::{Builtin, LabelSelector, qualified};
use crate::cluster::{ApiError, Backend, Cluster, Detail, Query, Trouble, Writer};
use crate::helm::record::Release;
use crate::model::{Fetched, Webhook};

const CONFIGURATIONS: [Builtin; 2] = [
    Builtin::MutatingWebhookConfiguration,
    Builtin::ValidatingWebhookConfiguration,
];

/// An object of the release that has to become ready.
#[derive(Clone, Debug, PartialEq)]
pub struct AwaitedObject {
    kind: Builtin,
    namespace: Option<String>,
    name: String,
    pods: Option<LabelSelector>,
    /// Helm installs `crds/` before it writes a record, so one that is absent was skipped.
    optional: bool,
}

/// A list, and the version from which a watch of it goes on.
pub type Cue = (Query, String);

pub struct Unready {
    pub finding: NotReady,
    /// Absent if only asking again can tell.
    pub cue: Option<Cue>,
    /// The pods that may say more about why.
    pub pods: Option<Query>,
}

#[derive(Default)]
pub struct Look {
    pub blockers: Vec<Unready>,
    /// Webhooks that seem ready, and that no dry run could reach.
    pub unproven: Vec<NotReady>,
}

impl AwaitedObject {
    pub fn all_of(release: &Release) -> Vec<Self> {
        let templated = release.objects.iter().filter_map(|object| {
            let kind = (JUDGED.into_iter().chain(CONFIGURATIONS))
                .find(|it| it.kind().kind == object.kind && it.kind().group == object.group)?;
            Some(Self {
                kind,
                namespace: kind.kind().namespaced.then(|| object.namespace.clone()),
                name: object.name.clone(),
                pods: object.selector.clone(),
                optional: false,
            })
        });
        let from_folder = release.static_crds.iter().map(|defined| Self {
            kind: Builtin::CustomResourceDefinition,
            namespace: None,
            name: qualified(&defined.plural, &defined.group),
            pods: None,
            optional: true,
        });
        templated.chain(from_folder).collect()
    }

    pub fn has_webhooks(&self) -> bool {
        CONFIGURATIONS.contains(&self.kind)
    }

    fn blocker(&self, why: impl ToString, cue: Option<Cue>) -> Unready {
        let path = match &self.namespace {
            Some(namespace) => format!("{namespace}/{}", self.name),
            None => self.name.clone(),
        };
        let subject = excerpt(&format!("{} {path}", self.kind.kind().kind));
        let pods = self.pods.as_ref().map(|selector| {
            Query::new(
                Builtin::Pod.kind(),
                self.namespace.as_deref(),
                Detail::Whole,
            )
            .labelled(selector.to_string())
        });
        Unready {
            pods,
            ..Unready::new(subject, why, cue)
        }
    }

    async fn read(&self, cluster: &Cluster) -> Result<(Option<Fetched>, Cue), ApiError> {
        let query = named(self.kind, self.namespace.as_deref(), &self.name);
        let mut listed = cluster.list(&query, Some).await?;
        Ok((listed.items.pop(), (query, listed.resource_version)))
    }

    /// What is wrong with this part, or `None` if it is ready.
    pub async fn look(&self, cluster: &Cluster) -> Result<Option<Unready>, ReadyError> {
        match self.try_look(cluster).await {
            Ok(found) => Ok(found.map(|(why, cue)| self.blocker(why, cue))),
            Err(error) => self.blocker("", None).unreadable(error).map(Some),
        }
    }

    async fn try_look(&self, cluster: &Cluster) -> Result<Option<Why>, ApiError> {
        let (object, cue) = self.read(cluster).await?;
        let Some(object) = object else {
            return Ok((!self.optional).then(|| ("it does not exist".into(), Some(cue))));
        };
        if let Some(why) = why_not_ready(self.kind, &object.body) {
            return Ok(Some((why, Some(cue))));
        }
        let conversion = &object.body["spec"]["conversion"];
        if conversion["strategy"] == "Webhook" {
            let client = Client(&conversion["webhook"]["clientConfig"]);
            if let Some((why, cue)) = why_uncallable(cluster, client, &cue).await? {
                return Ok(Some((format!("for its conversion webhook, {why}"), cue)));
            }
        }
        let unlisted = !self.is_discoverable(cluster, &object).await?;
        Ok(unlisted.then(|| ("API discovery does not list it yet".into(), None)))
    }

    /// Clients find a kind through discovery, which lags behind its conditions.
    async fn is_discoverable(&self, cluster: &Cluster, object: &Fetched) -> Result<bool, ApiError> {
        let group = object.text("/spec/group").unwrap_or_default();
        let is_served = |version: &Value| version["served"] == true;
        Ok(match self.kind {
            Builtin::CustomResourceDefinition
                if object.items("/spec/versions").iter().any(is_served) =>
            {
                let served = cluster.served(Duration::ZERO).await?;
                let mut kinds = served.kinds.iter();
                kinds.any(|kind| kind.group == group && kind.to_string() == self.name)
            }
            Builtin::APIService => {
                let served = cluster.served(Duration::ZERO).await?;
                served.kinds.iter().any(|kind| kind.group == group)
                    || !served.unavailable.iter().any(|down| down == group)
            }
            _ => true,
        })
    }
}

impl Unready {
    pub fn new(subject: String, why: impl ToString, cue: Option<Cue>) -> Self {
        let why = why.to_string();
        Self {
            finding: NotReady { subject, why },
            cue,
            pods: None,
        }
    }

    /// Waiting does not bring a missing right. Any other failure may pass.
    fn unreadable(mut self, cause: ApiError) -> Result<Self, ReadyError> {
        if *cause.trouble() == Trouble::Forbidden {
            let subject = self.finding.subject;
            return Err(ReadyError::Forbidden { subject, cause });
        }
        self.finding.why = format!("it could not be checked: {cause}");
        Ok(self)
    }

    /// Adds the state of a pod that is not ready. That costs a list, so it is done only at the end.
    pub async fn explained(&self, cluster: &Cluster) -> NotReady {
        let mut finding = self.finding.clone();
        let explain = |pod: Fetched| {
            let live = pod.metadata.deletion_timestamp.is_none();
            let why = why_not_ready(Builtin::Pod, &pod.body).filter(|_| live)?;
            Some(format!("; pod {}: {why}", pod.metadata.name))
        };
        if let Some(pods) = &self.pods
            && let Ok(listed) = cluster.list(pods, explain).await
        {
            finding.why.extend(listed.items.into_iter().take(1));
        }
        finding
    }
}

type Why = (String, Option<Cue>);

fn named(kind: Builtin, namespace: Option<&str>, name: &str) -> Query {
    Query::new(kind.kind(), namespace, Detail::Whole).with_fields(format!("metadata.name={name}"))
}

/// `holder` is the object that has the `clientConfig`.
async fn why_uncallable(
    cluster: &Cluster,
    client: Client<'_>,
    holder: &Cue,
) -> Result<Option<Why>, ApiError> {
    if client.awaits_bundle() {
        return Ok(Some(("it has no CA bundle".into(), Some(holder.clone()))));
    }
    let Some((namespace, name)) = client.service() else {
        return Ok(None);
    };
    // Taken first, so that the watch misses no change after the verdict.
    let endpoints = Query::endpoints(namespace, name);
    let version = cluster.list(&endpoints, |_| None::<()>).await?;
    let (fault, cue) = match cluster.backend(namespace, name).await? {
        Backend::Ready => return Ok(None),
        Backend::Missing => ("does not exist", None),
        Backend::NoReadyEndpoint => (
            "has no ready endpoint",
            Some((endpoints, version.resource_version)),
        ),
    };
    let why = excerpt(&format!("its Service {namespace}/{name} {fault}"));
    Ok(Some((why, cue)))
}

/// Looks at all of a release's webhooks together, since one request may pass through several.
pub async fn webhooks(
    writer: Writer<'_>,
    parts: &[AwaitedObject],
    home: &str,
) -> Result<Look, ReadyError> {
    let mut look = Look::default();
    let mut configurations = Vec::new();
    let reads = join_all(parts.iter().map(|part| part.read(&writer))).await;
    for (part, read) in parts.iter().zip(reads) {
        match read {
            Ok((Some(configuration), cue)) => configurations.push((configuration, cue)),
            Ok((None, cue)) => look
                .blockers
                .push(part.blocker("it does not exist", Some(cue))),
            Err(error) => look
                .blockers
                .push(part.blocker("", None).unreadable(error)?),
        }
    }
    let mut servers = BTreeMap::<_, Vec<_>>::new();
    for (configuration, cue) in &configurations {
        for webhook in Webhook::all_in(configuration) {
            servers
                .entry(webhook.server())
                .or_default()
                .push((webhook, cue));
        }
    }
    let own: Vec<_> = servers.values().flatten().map(|it| it.0.name()).collect();
    let looks = servers.values().map(|webhooks| async {
        server(writer, webhooks, home, &own).await.or_else(|error| {
            let blocker = Unready::new(webhooks[0].0.title(), "", None);
            blocker.unreadable(error).map(Look::from)
        })
    });
    for more in try_join_all(looks).await? {
        look.blockers.extend(more.blockers);
        look.unproven.extend(more.unproven);
    }
    Ok(look)
}

/// Stops at the first webhook that is not ready: the others of its server would say the same.
async fn server(
    writer: Writer<'_>,
    webhooks: &[(Webhook<'_>, &Cue)],
    home: &str,
    own: &[&str],
) -> Result<Look, ApiError> {
    let unbundled = webhooks.iter().find(|it| it.0.client().awaits_bundle());
    if let Some((webhook, holder)) = unbundled.or(webhooks.first())
        && let Some((why, cue)) = why_uncallable(&writer, webhook.client(), holder).await?
    {
        return Ok(Unready::new(webhook.title(), why, cue).into());
    }
    let served = writer.served(Duration::ZERO).await?;
    let prober = Prober {
        writer,
        served: &served,
        home,
        own,
    };
    let (mut answered, mut doubt) = (false, None);
    for (webhook, _) in webhooks {
        let subject = webhook.title();
        match prober.probe(*webhook).await {
            Some(DryRun::NotYet(why)) => return Ok(Unready::new(subject, why, None).into()),
            Some(DryRun::Answers) => answered = true,
            Some(DryRun::Inconclusive(why)) => doubt = doubt.or(Some(NotReady { subject, why })),
            None => {}
        }
    }
    Ok(Look {
        blockers: Vec::new(),
        unproven: doubt.filter(|_| !answered).into_iter().collect(),
    })
}

impl From<Unready> for Look {
    fn from(blocker: Unready) -> Self {
        Self {
            blockers: vec![blocker],
            unproven: Vec::new(),
        }
    }
}
