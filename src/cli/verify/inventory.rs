//! Lists all that the catalog names. A list is whole, or it is an error.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde_json::Value;

use super::client;
use super::placeholders::{Placeholders, is_plain};
use crate::api::Glob;
use crate::catalog::clouds::{AskTags, Cloud, Fields, ResourceType};

/// Each client takes a second of CPU to start.
const AT_ONCE: usize = 4;

pub struct Item {
    pub id: String,
    pub body: Value,
    tags: BTreeMap<String, String>,
}

/// By type, or why nothing at all could be asked.
pub type Inventory = Result<BTreeMap<&'static str, Result<Vec<Item>, String>>, String>;

/// [`Fields`] with their placeholders filled. Each key needs one of its values.
pub struct Pattern(Vec<(Option<String>, Vec<Glob>)>);

impl Pattern {
    pub fn of(fields: &Fields, known: &Placeholders) -> Self {
        let field = |(key, value): (&String, &String)| {
            (
                known.fill(key).pop(),
                known.fill(value).iter().map(|it| Glob::new(it)).collect(),
            )
        };
        Self(fields.iter().map(field).collect())
    }

    pub fn matches(&self, item: &Item) -> bool {
        self.0.iter().all(|(key, globs)| {
            let found = key.as_deref().and_then(|it| item.get(it));
            found.is_some_and(|found| globs.iter().any(|it| it.matches(&found)))
        })
    }
}

impl Item {
    pub fn new(kind: &ResourceType, body: Value) -> Option<Self> {
        let id = body
            .pointer(kind.id.as_deref().unwrap_or("/selfLink"))?
            .as_str()?
            .into();
        let tags = tags(body.pointer(kind.tags.as_deref().unwrap_or("/Tags")));
        Some(Self { id, body, tags })
    }

    /// Like [`Item::get`], with each element of a list.
    pub fn all(&self, key: &str) -> Vec<String> {
        match self.body.pointer(key).and_then(Value::as_array) {
            Some(list) => list
                .iter()
                .filter_map(Value::as_str)
                .map(String::from)
                .collect(),
            None => Vec::from_iter(self.get(key)),
        }
    }

    /// By a JSON pointer, or a tag's key.
    pub fn get(&self, key: &str) -> Option<String> {
        if !key.is_empty() && !key.starts_with('/') {
            return self.tags.get(key).cloned();
        }
        let value = self.body.pointer(key).filter(|it| !it.is_null())?;
        Some(
            value
                .as_str()
                .map_or_else(|| value.to_string(), String::from),
        )
    }
}

fn tags(list: Option<&Value>) -> BTreeMap<String, String> {
    let tag = |it: &Value| {
        Some((
            it["Key"].as_str()?.into(),
            it["Value"].as_str().unwrap_or_default().into(),
        ))
    };
    list.and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(tag)
        .collect()
}

pub fn read(cloud: &'static Cloud, known: &Placeholders) -> Inventory {
    let options = known
        .command(&cloud.options)
        .map_err(|it| format!("the cluster's {it} is not known. Give it with --{it}"))?;
    let call = |words: &[String]| client::call(cloud, &[words, &options].concat());
    if let Some(words) = &cloud.account {
        let wanted = known
            .fill("{account}")
            .pop()
            .ok_or("the cluster's account is not known. Give it with --account")?;
        let found = call(words)?;
        if found != wanted {
            return Err(format!(
                "the credentials are for the account {found}, and the cluster was in {wanted}"
            ));
        }
    }
    let kinds = Vec::from_iter(cloud.live.iter().chain(&cloud.resources));
    // Some types are in the same list.
    let replies = BTreeMap::from_iter(kinds.iter().map(|it| (&*it.list, OnceLock::new())));
    let call = |words: &[String]| match replies.get(words) {
        Some(reply) => reply.get_or_init(|| call(words)).clone(),
        None => call(words),
    };
    let mut all = BTreeMap::new();
    for some in kinds.chunks(AT_ONCE) {
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(
                some.iter()
                    .map(|&it| (it, scope.spawn(|| list(it, known, &call)))),
            );
            for (kind, thread) in threads {
                all.insert(
                    &*kind.r#type,
                    thread.join().unwrap_or(Err("the call broke off".into())),
                );
            }
        });
    }
    Ok(all)
}

type Call<'a> = &'a (dyn Fn(&[String]) -> Result<Value, String> + Sync);

const MALFORMED: &str = "the reply is not the list that was expected";

pub(super) fn list(
    kind: &ResourceType,
    known: &Placeholders,
    call: Call<'_>,
) -> Result<Vec<Item>, String> {
    let elements = |list: Value| serde_json::from_value::<Vec<Value>>(list).map_err(|_| MALFORMED);
    let reply = call(&kind.list)?;
    let mut bodies = if kind.items.is_empty() {
        elements(reply)?
    } else {
        vec![reply]
    };
    for key in &kind.items {
        let inner = bodies.iter().map(|it| elements(it[key].clone()));
        bodies = inner.collect::<Result<Vec<_>, _>>()?.concat();
    }
    let mut items: Vec<_> = bodies
        .into_iter()
        .map(|it| Item::new(kind, it))
        .collect::<Option<_>>()
        .ok_or(MALFORMED)?;
    let [only, gone] =
        [&kind.only, &kind.gone].map(|it| it.as_ref().map(|it| Pattern::of(it, known)));
    items.retain(|item| {
        only.as_ref().is_none_or(|it| it.matches(item))
            && !gone.as_ref().is_some_and(|it| it.matches(item))
    });
    if let Some(ask) = &kind.ask_tags {
        items
            .chunks_mut(ask.batch)
            .try_for_each(|some| add_tags(ask, some, call))?;
    }
    Ok(items)
}

fn add_tags(ask: &AskTags, items: &mut [Item], call: Call<'_>) -> Result<(), String> {
    let ids = items
        .iter()
        .map(|it| is_plain(&it.id).then(|| it.id.clone()));
    let reply = call(
        &[
            ask.call.clone(),
            ids.collect::<Option<_>>().ok_or(MALFORMED)?,
        ]
        .concat(),
    )?;
    for item in items {
        let own = match &ask.id {
            Some(id) => reply[&ask.items]
                .as_array()
                .into_iter()
                .flatten()
                .find(|it| it.pointer(id).is_some_and(|it| *it == item.id)),
            None => reply.get(&ask.items),
        };
        item.tags = tags(own.ok_or(MALFORMED)?.get("Tags"));
    }
    Ok(())
}
