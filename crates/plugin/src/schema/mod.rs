//! Terraform schemas, derived from the structs that a configuration is parsed into.

mod derive;
mod markdown;
#[cfg(test)]
mod tests;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use crate::Value;
use crate::value::Type;

/// The arguments of a provider, a resource or a nested block, in declaration order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub(super) description: String,
    pub(super) fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub description: String,
    pub presence: Presence,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Presence {
    Required,
    Optional,
    Computed,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Shape {
    Attribute {
        ty: Type,
        sensitive: bool,
    },
    Single(Block),
    List {
        block: Block,
        min: i64,
        max: Option<i64>,
    },
}

impl Block {
    /// The block that `T` describes, with doc comments as descriptions.
    ///
    /// A struct field is a single nested block, a `Vec` of structs a repeated one, and a
    /// `serde_json::Value` a dynamic attribute. `#[schemars(extend("x-sensitive" = true))]` marks
    /// an attribute, as do `x-computed` and `x-required`.
    ///
    /// # Panics
    /// If `T` has a field that Terraform cannot express.
    pub fn of<T: JsonSchema>() -> Self {
        let settings =
            SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
        derive::block(
            settings
                .into_generator()
                .into_root_schema_for::<T>()
                .as_value(),
        )
    }

    /// Appends the fields of `other`. The first description wins.
    ///
    /// # Panics
    /// If both have a field of the same name.
    #[must_use]
    pub fn merge(mut self, other: Self) -> Self {
        for field in other.fields {
            let is_new = self.fields.iter().all(|own| own.name != field.name);
            assert!(is_new, "`{}` is declared twice", field.name);
            self.fields.push(field);
        }
        if self.description.is_empty() {
            self.description = other.description;
        }
        self
    }

    /// The doc comment of the struct.
    pub fn description(&self) -> &str {
        &self.description
    }

    pub(super) fn ty(&self) -> Type {
        let field_type = |field: &Field| match &field.shape {
            Shape::Attribute { ty, .. } => ty.clone(),
            Shape::Single(block) => block.ty(),
            Shape::List { block, .. } => Type::List(block.ty().into()),
        };
        Type::Object(
            self.fields
                .iter()
                .map(|field| (field.name.clone(), field_type(field)))
                .collect(),
        )
    }

    /// Makes absent block lists empty, as the CLI requires of a state.
    pub(super) fn fill_block_lists(&self, value: &mut Value) {
        let Value::Object(attributes) = value else {
            return;
        };
        for field in &self.fields {
            match (&field.shape, attributes.get_mut(&field.name)) {
                (Shape::Single(block), Some(nested)) => block.fill_block_lists(nested),
                (Shape::List { block, .. }, Some(Value::List(items))) => {
                    items
                        .iter_mut()
                        .for_each(|item| block.fill_block_lists(item));
                }
                (Shape::List { .. }, Some(absent @ Value::Null)) => {
                    *absent = Value::List(Vec::new())
                }
                _ => {}
            }
        }
    }
}
