//! The generated messages, and conversions between them and our types.

use crate::schema::{Presence, Shape};
use crate::value::{json, msgpack};
use crate::{Block, Diagnostic, Path, Severity, Step, Value};

#[allow(clippy::enum_variant_names)]
pub(super) mod pb {
    tonic::include_proto!("tfplugin5");
}

pub(super) mod go_plugin {
    tonic::include_proto!("plugin");
}

pub(super) fn decode(value: Option<pb::DynamicValue>, block: &Block) -> Result<Value, Diagnostic> {
    let value = value.unwrap_or_default();
    Ok(match (value.msgpack.as_slice(), value.json.as_slice()) {
        ([], []) => Value::Null,
        ([], bytes) => json::decode(bytes, &block.ty())?,
        (bytes, _) => msgpack::decode(bytes, &block.ty())?,
    })
}

pub(super) fn encode(value: &Value, block: &Block) -> Result<pb::DynamicValue, Diagnostic> {
    Ok(pb::DynamicValue {
        msgpack: msgpack::encode(value, &block.ty())?,
        json: Vec::new(),
    })
}

pub(super) fn diagnostics(
    diagnostics: impl IntoIterator<Item = Diagnostic>,
) -> Vec<pb::Diagnostic> {
    let convert = |diagnostic: Diagnostic| pb::Diagnostic {
        severity: match diagnostic.severity {
            Severity::Error => pb::diagnostic::Severity::Error.into(),
            Severity::Warning => pb::diagnostic::Severity::Warning.into(),
        },
        summary: diagnostic.summary,
        detail: diagnostic.detail,
        attribute: diagnostic.path.as_ref().map(path),
    };
    diagnostics.into_iter().map(convert).collect()
}

pub(super) fn path(path: &Path) -> pb::AttributePath {
    use pb::path_step::Selector;

    let selectors = path.steps().iter().map(|step| match step {
        Step::Name(name) => Selector::AttributeName(name.clone()),
        Step::Key(key) => Selector::ElementKeyString(key.clone()),
        Step::Index(index) => Selector::ElementKeyInt(i64::try_from(*index).unwrap_or(i64::MAX)),
    });
    pb::AttributePath {
        steps: selectors
            .map(|selector| pb::PathStep {
                selector: Some(selector),
            })
            .collect(),
    }
}

pub(super) fn schema(version: i64, root: &Block) -> pb::Schema {
    pb::Schema {
        version,
        block: Some(block(root, &root.description)),
    }
}

fn block(source: &Block, description: &str) -> pb::Block {
    use pb::nested_block::Nesting;

    let description_kind = pb::StringKind::Markdown.into();
    let (mut attributes, mut block_types) = (Vec::new(), Vec::new());
    for field in &source.fields {
        let required = field.presence == Presence::Required;
        let nested = |inner, nesting: Nesting, min_items, max_items| pb::NestedBlock {
            type_name: field.name.clone(),
            block: Some(block(inner, &field.description)),
            nesting: nesting.into(),
            min_items,
            max_items,
        };
        match &field.shape {
            Shape::Attribute { ty, sensitive } => attributes.push(pb::Attribute {
                name: field.name.clone(),
                r#type: ty.to_json().to_string().into_bytes(),
                description: field.description.clone(),
                description_kind,
                required,
                optional: field.presence == Presence::Optional,
                computed: field.presence == Presence::Computed,
                sensitive: *sensitive,
            }),
            Shape::Single(inner) => block_types.push(nested(
                inner,
                Nesting::Single,
                required.into(),
                required.into(),
            )),
            Shape::List { block, min, max } => {
                block_types.push(nested(block, Nesting::List, *min, max.unwrap_or(0)))
            }
        }
    }
    pb::Block {
        attributes,
        block_types,
        description: description.to_owned(),
        description_kind,
    }
}
