//! Cuts a list reply into its items as it arrives, so that memory holds one object, not a page.

use super::ApiError;

/// Several times the most that etcd stores for one object.
pub(super) const LARGEST_OBJECT: usize = 32 << 20;

#[derive(Default)]
pub(super) struct ItemSplitter {
    /// The reply without its items.
    envelope: Vec<u8>,
    item: Vec<u8>,
    depth: usize,
    /// Inside the one array that a list has at its top level.
    in_items: bool,
    in_string: bool,
    escaped: bool,
}

impl ItemSplitter {
    pub fn feed(
        &mut self,
        chunk: &[u8],
        mut each: impl FnMut(&[u8]) -> Result<(), ApiError>,
    ) -> Result<(), ApiError> {
        for &byte in chunk {
            let before = self.depth;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' if self.in_string => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => {}
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            match (self.in_items, before, self.depth) {
                (true, 2, 2) => {}
                (true, 3, 2) => {
                    self.item.push(byte);
                    each(&self.item)?;
                    self.item.clear();
                }
                (true, _, 3..) => self.item.push(byte),
                (_, _, after) => {
                    self.in_items = byte == b'[' && (before, after) == (1, 2);
                    self.envelope.push(byte);
                }
            }
        }
        if self.item.len().max(self.envelope.len()) > LARGEST_OBJECT {
            return Err(ApiError::Malformed("an object of over 32 MiB"));
        }
        Ok(())
    }

    /// Valid JSON only if the reply was complete.
    pub fn envelope(&self) -> &[u8] {
        &self.envelope
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn split(reply: &[u8], chunk: usize) -> (Vec<Value>, Option<Value>) {
        let (mut splitter, mut items) = (ItemSplitter::default(), Vec::new());
        for chunk in reply.chunks(chunk) {
            let collect = |item: &[u8]| {
                items.push(serde_json::from_slice(item).unwrap());
                Ok(())
            };
            splitter.feed(chunk, collect).unwrap();
        }
        (items, serde_json::from_slice(splitter.envelope()).ok())
    }

    proptest! {
        #![proptest_config(teardown_support::seeded())]

        #[test]
        fn any_chunking_gives_the_same_items_and_a_cut_reply_is_never_complete(
            texts in prop::collection::vec(r#"[\[\]{}"\\,é]{0,8}"#, 0..5),
            chunk in 1usize..40,
            cut in any::<prop::sample::Index>(),
        ) {
            let items: Vec<_> = texts.iter().map(|text| json!({text: [text, {"a": []}]})).collect();
            let list = |items| json!({"a": "[", "items": items, "metadata": {"continue": "]"}});
            let reply = serde_json::to_vec_pretty(&list(&items[..])).unwrap();
            prop_assert_eq!(split(&reply, chunk), (items.clone(), Some(list(&[]))));
            prop_assert_eq!(split(&reply[..cut.index(reply.len())], chunk).1, None);
        }
    }
}
