//! The argument reference of a block, laid out as the registries' pages are.

use super::{Block, Field, Presence, Shape};
use crate::value::Type;

const GROUPS: [(Presence, &str); 3] = [
    (Presence::Required, "Required"),
    (Presence::Optional, "Optional"),
    (Presence::Computed, "Read-Only"),
];

impl Block {
    /// A `## Schema` section, with a subsection for each nested block.
    pub fn markdown(&self) -> String {
        let mut parts = vec!["## Schema".to_owned()];
        self.render(&[], &mut parts);
        parts.join("\n\n") + "\n"
    }

    fn render(&self, path: &[&str], parts: &mut Vec<String>) {
        for (presence, title) in GROUPS {
            let fields = self
                .fields
                .iter()
                .filter(|field| field.presence == presence);
            let items: Vec<_> = fields.map(|field| item(field, path)).collect();
            if !items.is_empty() {
                parts.push(if path.is_empty() {
                    format!("### {title}")
                } else {
                    format!("{title}:")
                });
                parts.push(items.join("\n"));
            }
        }
        for field in &self.fields {
            if let Shape::Single(block) | Shape::List { block, .. } = &field.shape {
                parts.push(format!("<a id=\"{}\"></a>", anchor(path, field)));
                let path = [path, &[field.name.as_str()]].concat();
                parts.push(format!("### Nested Schema for `{}`", path.join(".")));
                block.render(&path, parts);
            }
        }
    }
}

fn item(field: &Field, path: &[&str]) -> String {
    let mut words = vec![format!("- `{}` ({})", field.name, label(&field.shape))];
    if !field.description.is_empty() {
        words.push(field.description.replace("\n\n", " "));
    }
    if !matches!(field.shape, Shape::Attribute { .. }) {
        words.push(format!(
            "(see [below for nested schema](#{}))",
            anchor(path, field)
        ));
    }
    words.join(" ")
}

fn anchor(path: &[&str], field: &Field) -> String {
    [&["nestedblock"], path, &[field.name.as_str()]]
        .concat()
        .join("--")
}

fn label(shape: &Shape) -> String {
    match shape {
        Shape::Attribute {
            ty,
            sensitive: false,
        } => type_name(ty),
        Shape::Attribute {
            ty,
            sensitive: true,
        } => format!("{}, Sensitive", type_name(ty)),
        Shape::Single(_) => "Block".to_owned(),
        Shape::List { min, max, .. } => {
            let min = if *min > 0 {
                format!(", Min: {min}")
            } else {
                String::new()
            };
            let max = max.map(|max| format!(", Max: {max}")).unwrap_or_default();
            format!("Block List{min}{max}")
        }
    }
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Bool => "Boolean".to_owned(),
        Type::Number => "Number".to_owned(),
        Type::String => "String".to_owned(),
        Type::Dynamic => "Dynamic".to_owned(),
        Type::List(element) => format!("List of {}", type_name(element)),
        Type::Set(element) => format!("Set of {}", type_name(element)),
        Type::Map(element) => format!("Map of {}", type_name(element)),
        Type::Tuple(_) => "Tuple".to_owned(),
        Type::Object(_) => "Object".to_owned(),
    }
}
