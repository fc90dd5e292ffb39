//! Reads a block from a JSON schema whose subschemas are inlined.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Block, Field, Presence, Shape};
use crate::value::Type;

pub(super) fn block(schema: &Json) -> Block {
    let properties = schema["properties"].as_object().into_iter().flatten();
    let is_required = |name: &str| list(&schema["required"]).iter().any(|entry| entry == name);
    let own = Block {
        description: description(schema),
        fields: properties
            .map(|(name, schema)| field(name, schema, is_required(name)))
            .collect(),
    };
    assert!(
        alternatives(schema).next().is_none(),
        "a block cannot be, or flatten, an enum"
    );
    list(&schema["allOf"])
        .iter()
        .map(block)
        .fold(own, Block::merge)
}

fn field(name: &str, declared: &Json, serde_requires: bool) -> Field {
    let schema = without_null(declared);
    let flag = |key: &str| declared[key] == true || schema[key] == true;
    let items = without_null(&schema["items"]);
    let (shape, required) = if is_struct(schema) {
        (
            Shape::Single(block(schema)),
            serde_requires || flag("x-required"),
        )
    } else if is_struct(items) {
        // The CLI would send such a list as a dynamic tuple.
        assert!(
            !has_dynamic(&block(items).ty()),
            "`{name}` repeats, so it cannot hold a dynamic attribute"
        );
        let bound = |key: &str| declared[key].as_i64().or(schema[key].as_i64());
        // The CLI sends an empty list for no blocks, so serde's demand is always met.
        let min = bound("minItems")
            .unwrap_or(0)
            .max(flag("x-required").into());
        (
            Shape::List {
                block: block(items),
                min,
                max: bound("maxItems"),
            },
            min > 0,
        )
    } else {
        let shape = Shape::Attribute {
            ty: attribute_type(name, schema),
            sensitive: flag("x-sensitive"),
        };
        (shape, serde_requires || flag("x-required"))
    };
    assert!(
        matches!(shape, Shape::Attribute { .. }) || !(flag("x-sensitive") || flag("x-computed")),
        "`{name}` is a block, and only attributes can be sensitive or computed"
    );
    let presence = match (flag("x-computed"), required) {
        (true, _) => Presence::Computed,
        (false, true) => Presence::Required,
        (false, false) => Presence::Optional,
    };
    let description = [declared, schema, items]
        .into_iter()
        .map(description)
        .find(|text| !text.is_empty());
    Field {
        name: name.to_owned(),
        description: description.unwrap_or_default(),
        presence,
        shape,
    }
}

fn attribute_type(name: &str, schema: &Json) -> Type {
    let schema = without_null(schema);
    assert!(schema["$ref"].is_null(), "`{name}` is recursive");
    let element = |key: &str| Box::new(attribute_type(name, &schema[key]));
    match Vec::from_iter(kinds(schema)).as_slice() {
        [] => Type::Dynamic,
        // Of several forms, Terraform gets the one that any value can be encoded in.
        kinds if kinds.contains(&"string") => Type::String,
        ["boolean"] => Type::Bool,
        ["integer" | "number"] => Type::Number,
        ["array"] if schema["items"].is_object() => Type::List(element("items")),
        ["object"] if schema["additionalProperties"].is_object() => {
            Type::Map(element("additionalProperties"))
        }
        _ => panic!("`{name}` has no Terraform type"),
    }
}

/// The JSON types, other than null, that a schema allows. Empty if it names none.
fn kinds(schema: &Json) -> BTreeSet<&str> {
    let mut kinds: BTreeSet<_> = alternatives(schema).flat_map(kinds).collect();
    kinds.extend(
        list(&schema["type"])
            .iter()
            .chain([&schema["type"]])
            .filter_map(Json::as_str),
    );
    if list(&schema["enum"])
        .iter()
        .chain([&schema["const"]])
        .any(Json::is_string)
    {
        kinds.insert("string");
    }
    kinds.remove("null");
    kinds
}

fn has_dynamic(ty: &Type) -> bool {
    match ty {
        Type::Object(attributes) => attributes.values().any(has_dynamic),
        other => *other == Type::Dynamic,
    }
}

fn is_struct(schema: &Json) -> bool {
    let takes_any_key = matches!(
        schema["additionalProperties"],
        Json::Object(_) | Json::Bool(true)
    );
    kinds(schema) == BTreeSet::from(["object"]) && !takes_any_key
}

/// The `T` of a schema that says "`T` or null".
fn without_null(schema: &Json) -> &Json {
    let mut others = alternatives(schema).filter(|alternative| alternative["type"] != "null");
    match (others.next(), others.next()) {
        (Some(only), None) => without_null(only),
        _ => schema,
    }
}

fn alternatives(schema: &Json) -> impl Iterator<Item = &Json> {
    list(&schema["anyOf"]).iter().chain(list(&schema["oneOf"]))
}

fn list(json: &Json) -> &[Json] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// The doc comment, with each paragraph on one line.
fn description(schema: &Json) -> String {
    let paragraphs = schema["description"]
        .as_str()
        .unwrap_or_default()
        .split("\n\n");
    let unwrapped =
        paragraphs.map(|text| text.lines().map(str::trim).collect::<Vec<_>>().join(" "));
    unwrapped.collect::<Vec<_>>().join("\n\n")
}
