//! MessagePack, the encoding of values in calls and replies.

use rmpv::Value as Pack;

use super::error::{CodecError, MAX_DEPTH, Problem, descend, parse_json};
use super::{Dynamic, Number, Refinements, Type, Value};
use crate::Step;

const UNKNOWN: i8 = 0;
const REFINED_UNKNOWN: i8 = 12;
const MALFORMED: Problem = Problem::Malformed("MessagePack");

/// `rmpv` counts two for each level. The slack lets our own limit, which names the argument, come first.
const PARSER_DEPTH: usize = 4 * MAX_DEPTH;

pub(crate) fn decode(mut bytes: &[u8], ty: &Type) -> Result<Value, CodecError> {
    match rmpv::decode::read_value_with_max_depth(&mut bytes, PARSER_DEPTH) {
        Ok(pack) if bytes.is_empty() => unpack(pack, ty, 0),
        Err(rmpv::decode::Error::DepthLimitExceeded) => Err(Problem::TooDeep.into()),
        _ => Err(MALFORMED.into()),
    }
}

pub(crate) fn encode(value: &Value, ty: &Type) -> Result<Vec<u8>, CodecError> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &pack(value, ty)?).map_err(|_| MALFORMED)?;
    Ok(bytes)
}

fn unpack(pack: Pack, ty: &Type, depth: usize) -> Result<Value, CodecError> {
    let depth = descend(depth)?;
    let inner = |pack, ty: &Type| unpack(pack, ty, depth);
    Ok(match (pack, ty) {
        (Pack::Nil, _) => Value::Null,
        (Pack::Ext(REFINED_UNKNOWN, bytes), _) => Value::Unknown(Refinements(Some(bytes))),
        (Pack::Ext(..), _) => Value::UNKNOWN,
        (Pack::Boolean(flag), Type::Bool) => Value::Bool(flag),
        (Pack::String(text), Type::String) => Value::String(text.into_str().ok_or(MALFORMED)?),
        (pack, Type::Number) => Value::Number(unpack_number(&pack).ok_or_else(|| ty.mismatch())?),
        (Pack::Array(pair), Type::Dynamic) => {
            let Ok([Pack::Binary(notation), pack]) = <[Pack; 2]>::try_from(pair) else {
                return Err(ty.mismatch());
            };
            let ty = Type::from_json(&parse_json(&notation)?, depth)?;
            let value = inner(pack, &ty)?;
            Value::Dynamic(Dynamic { ty, value }.into())
        }
        (Pack::Array(items), _) => Value::List(ty.convert_items(items.into_iter(), inner)?),
        (Pack::Map(entries), _) => {
            let entries: Option<Vec<_>> = entries
                .into_iter()
                .map(|(key, item)| Some((key.as_str()?.to_owned(), item)))
                .collect();
            ty.decode_entries(entries.ok_or(MALFORMED)?, inner)?
        }
        _ => return Err(ty.mismatch()),
    })
}

fn unpack_number(pack: &Pack) -> Option<Number> {
    match pack {
        Pack::Integer(integer) => Number::parse(&integer.to_string()),
        Pack::String(text) => Number::parse(text.as_str()?),
        other => other
            .as_f64()
            .filter(|float| !float.is_nan())
            .map(Number::Float),
    }
}

fn pack(value: &Value, ty: &Type) -> Result<Pack, CodecError> {
    let entry = |name: &str, value, ty, step: fn(String) -> Step| match pack(value, ty) {
        Ok(packed) => Ok((Pack::from(name), packed)),
        Err(error) => Err(error.under(step(name.to_owned()))),
    };
    Ok(match (value, ty) {
        (Value::Null, _) => Pack::Nil,
        (Value::Unknown(Refinements(None)), _) => Pack::Ext(UNKNOWN, vec![0]),
        (Value::Unknown(Refinements(Some(bytes))), _) => Pack::Ext(REFINED_UNKNOWN, bytes.clone()),
        (Value::Bool(flag), Type::Bool) => Pack::from(*flag),
        (Value::String(text), Type::String) => Pack::from(text.as_str()),
        (Value::Number(Number::Integer(integer)), Type::Number) => Pack::from(*integer),
        (Value::Number(Number::Float(float)), Type::Number) => Pack::from(*float),
        (Value::Number(Number::Decimal(text)), Type::Number) => Pack::from(text.as_str()),
        (Value::Dynamic(dynamic), Type::Dynamic) => Pack::Array(vec![
            Pack::Binary(dynamic.ty.to_json().to_string().into_bytes()),
            pack(&dynamic.value, &dynamic.ty)?,
        ]),
        (Value::List(items), _) => Pack::Array(ty.convert_items(items.iter(), pack)?),
        (Value::Map(entries), Type::Map(element)) => Pack::Map(
            entries
                .iter()
                .map(|(key, item)| entry(key, item, element, Step::Key))
                .collect::<Result<_, _>>()?,
        ),
        (Value::Object(entries), Type::Object(attributes))
            if entries.keys().all(|name| attributes.contains_key(name)) =>
        {
            let attributes = attributes
                .iter()
                .map(|(name, ty)| entry(name, value.get(name), ty, Step::Name));
            Pack::Map(attributes.collect::<Result<_, _>>()?)
        }
        _ => return Err(ty.mismatch()),
    })
}
