//! JSON, the encoding of stored state. The CLI writes it, and a provider only reads it.

use serde_json::Value as Json;

use super::error::{CodecError, Problem, descend, parse_json};
use super::{Dynamic, Number, Type, Value};

pub(crate) fn decode(bytes: &[u8], ty: &Type) -> Result<Value, CodecError> {
    let (text, numbers) = lift_numbers(bytes)?;
    convert(parse_json(&text)?, ty, &numbers, 0)
}

/// Replaces each number by its index in the returned list.
///
/// `serde_json` rounds to 64 bits, which would show as a change in every plan, and its
/// `arbitrary_precision` feature breaks flattened and untagged types in every other crate.
fn lift_numbers(mut rest: &[u8]) -> Result<(Vec<u8>, Vec<Number>), Problem> {
    let (mut text, mut numbers) = (Vec::with_capacity(rest.len()), Vec::new());
    let (mut in_string, mut escaped) = (false, false);
    while let [byte, tail @ ..] = rest {
        if !in_string && matches!(byte, b'-' | b'0'..=b'9') {
            let length = rest
                .iter()
                .take_while(|byte| b"+-.0123456789Ee".contains(byte))
                .count();
            let (literal, tail) = rest.split_at(length);
            let number = str::from_utf8(literal).ok().and_then(Number::parse);
            text.extend(numbers.len().to_string().bytes());
            numbers.push(number.ok_or(Problem::Malformed("JSON"))?);
            rest = tail;
        } else {
            in_string ^= *byte == b'"' && !escaped;
            escaped = *byte == b'\\' && !escaped;
            text.push(*byte);
            rest = tail;
        }
    }
    Ok((text, numbers))
}

fn convert(json: Json, ty: &Type, numbers: &[Number], depth: usize) -> Result<Value, CodecError> {
    let depth = descend(depth)?;
    let inner = |json, ty: &Type| convert(json, ty, numbers, depth);
    Ok(match (json, ty) {
        (Json::Null, _) => Value::Null,
        (Json::Bool(flag), Type::Bool) => Value::Bool(flag),
        (Json::String(text), Type::String) => Value::String(text),
        (Json::Number(index), Type::Number) => {
            let number = index
                .as_u64()
                .and_then(|index| numbers.get(usize::try_from(index).ok()?));
            Value::Number(number.ok_or_else(|| ty.mismatch())?.clone())
        }
        (Json::Object(mut pair), Type::Dynamic) => {
            let (Some(notation), Some(json)) = (pair.remove("type"), pair.remove("value")) else {
                return Err(ty.mismatch());
            };
            let ty = Type::from_json(&notation, depth)?;
            let value = inner(json, &ty)?;
            Value::Dynamic(Dynamic { ty, value }.into())
        }
        (Json::Array(items), _) => Value::List(ty.convert_items(items.into_iter(), inner)?),
        (Json::Object(entries), _) => ty.decode_entries(entries, inner)?,
        _ => return Err(ty.mismatch()),
    })
}
