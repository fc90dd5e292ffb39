//! Draws a diagnosis: each stuck object, down to its root causes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use jiff::Timestamp;
use teardown_support::words::{count, join, printable};

use crate::api::Span;
use crate::cli::style::{BAD, CODE, STRONG, WARN, paint, wrap};
use crate::engine::Diagnosis;
use crate::model::{Identity, Object, Uid};
use crate::render::text::by_kind;
use crate::report::{Blockage, CloudId};

/// Of the places in the tree at which one cause shows.
const PLACES_SHOWN: usize = 4;
const WIDTH: usize = 100;

#[derive(Default)]
struct TreeNode {
    uid: Option<Uid>,
    label: String,
    details: Vec<(String, String)>,
    children: Vec<TreeNode>,
}

struct Painter<'a> {
    objects: HashMap<&'a Uid, &'a Object>,
    cloud_ids: HashMap<&'a Uid, &'a [CloudId]>,
    now: Timestamp,
}

pub fn draw(diagnosis: &Diagnosis, now: Timestamp) -> String {
    let everyone = diagnosis
        .families
        .iter()
        .flat_map(|(top, rest)| rest.iter().chain([top]));
    let painter = Painter {
        objects: everyone.map(|object| (object.uid(), object)).collect(),
        cloud_ids: (diagnosis.in_the_cloud.iter())
            .map(|it| (&it.object.uid, &it.cloud_ids[..]))
            .collect(),
        now,
    };
    let mut forest = TreeNode::default();
    diagnosis
        .blockages()
        .for_each(|blockage| painter.add(&mut forest, blockage));
    let drawn = forest.children.iter().map(|tree| {
        let mut out = String::new();
        tree.write(&mut out, "", "");
        out
    });
    join(drawn, "\n")
}

impl Painter<'_> {
    fn add(&self, forest: &mut TreeNode, blockage: &Blockage) {
        let mut places = BTreeMap::<Vec<_>, (_, Vec<_>)>::new();
        for blocker in &blockage.objects {
            let key = blocker.holds_up.iter().map(|id| id.sort_key()).collect();
            places
                .entry(key)
                .or_insert((&blocker.holds_up, Vec::new()))
                .1
                .push(&blocker.object);
        }
        let hidden: Vec<_> = (places.values().skip(PLACES_SHOWN))
            .flat_map(|(_, objects)| objects.clone())
            .collect();
        let last = places.len().min(PLACES_SHOWN).saturating_sub(1);
        for (index, (chain, objects)) in places.into_values().take(PLACES_SHOWN).enumerate() {
            let parent = chain
                .iter()
                .fold(&mut *forest, |node, id| self.child(node, id));
            let leaf = match objects[..] {
                [only] => self.child(parent, only),
                _ => parent.children.push_mut(TreeNode {
                    label: paint(STRONG, by_kind(objects.clone()).join("; ")),
                    ..TreeNode::default()
                }),
            };
            if index == 0 {
                leaf.details
                    .push((paint(BAD, "why: "), blockage.why.clone()));
                // The evidence is about the first object alone.
                let about = match &blockage.objects[..] {
                    [first, _, ..] => format!("(on {}) ", first.object.name),
                    _ => String::new(),
                };
                let seen = |line| (paint(WARN, "seen:"), format!("{about}{line}"));
                leaf.details.extend(blockage.evidence.iter().map(seen));
                leaf.details.extend(self.in_the_cloud(&objects));
                leaf.details
                    .push((paint(CODE, "next:"), blockage.next_step.clone()));
            } else {
                leaf.details.push((
                    paint(BAD, "why: "),
                    format!("as for {}", blockage.objects[0].object),
                ));
                leaf.details.extend(self.in_the_cloud(&objects));
            }
            if index == last && !hidden.is_empty() {
                leaf.details.push((
                    paint(WARN, "also:"),
                    format!("{} elsewhere", count(hidden.len(), "such object")),
                ));
                leaf.details.extend(self.in_the_cloud(&hidden));
            }
        }
    }

    fn in_the_cloud(&self, objects: &[&Arc<Identity>]) -> Vec<(String, String)> {
        let line = |id: &&Arc<Identity>| {
            let ids = join(self.cloud_ids.get(&id.uid)?.iter().map(|it| &it.id), ", ");
            Some((
                paint(WARN, "seen:"),
                format!("in the cloud, {} is {ids}", id.path()),
            ))
        };
        objects.iter().filter_map(line).collect()
    }

    fn child<'n>(&self, parent: &'n mut TreeNode, id: &Arc<Identity>) -> &'n mut TreeNode {
        match parent
            .children
            .iter()
            .position(|child| child.uid.as_ref() == Some(&id.uid))
        {
            Some(position) => &mut parent.children[position],
            None => {
                let label = format!(
                    "{}{}",
                    paint(STRONG, printable(&id.to_string())),
                    self.age(&id.uid)
                );
                parent.children.push_mut(TreeNode {
                    uid: Some(id.uid.clone()),
                    label,
                    ..TreeNode::default()
                })
            }
        }
    }

    fn age(&self, uid: &Uid) -> String {
        let Some(since) = self
            .objects
            .get(uid)
            .and_then(|object| object.deletion_time)
        else {
            return String::new();
        };
        match std::time::Duration::try_from(self.now.duration_since(since)) {
            Ok(age) => format!(", terminating for {}", Span::whole_seconds(age)),
            Err(_) => ", in its grace period".into(),
        }
    }
}

impl TreeNode {
    fn write(&self, out: &mut String, lead: &str, indent: &str) {
        *out += &format!("{lead}{}\n", self.label);
        let gutter = format!(
            "{indent}{}",
            if self.children.is_empty() {
                "  "
            } else {
                "│ "
            }
        );
        for (tag, text) in &self.details {
            let room = WIDTH.saturating_sub(gutter.chars().count() + 6).max(40);
            *out += &format!(
                "{gutter}{tag} {}\n",
                wrap_around_commands(&printable(text), room).join(&format!("\n{gutter}      "))
            );
        }
        for (index, child) in self.children.iter().enumerate() {
            let (branch, below) = if index + 1 == self.children.len() {
                ("└─ ", "   ")
            } else {
                ("├─ ", "│  ")
            };
            child.write(
                out,
                &format!("{indent}{branch}"),
                &format!("{indent}{below}"),
            );
        }
    }
}

/// What is between backticks stays on one line, so that it can be copied. `text` has no NUL.
fn wrap_around_commands(text: &str, width: usize) -> Vec<String> {
    let glue = |(index, part): (usize, &str)| match index % 2 {
        0 => part.to_owned(),
        _ => part.replace(' ', "\0"),
    };
    let lines = wrap(&join(text.split('`').enumerate().map(glue), "`"), width);
    lines.iter().map(|it| it.replace('\0', " ")).collect()
}
