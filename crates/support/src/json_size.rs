//! Counts the keys and values of JSON before it is parsed. Each takes far more memory than text.

pub fn nodes(json: &[u8]) -> usize {
    let (mut count, mut in_string, mut escaped) = (1, false, false);
    for byte in json {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => in_string = !in_string,
            b'[' | b'{' | b',' | b':' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

#[cfg(test)]
mod tests {
    #[test]
    fn punctuation_inside_strings_is_not_counted() {
        assert_eq!(super::nodes(br#"{"a,\":[": [1, "\\", {"b": 2}]}"#), 8);
    }
}
