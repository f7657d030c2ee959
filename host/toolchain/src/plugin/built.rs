//! What a build gives, in any language.

use serde_json::Value;

/// The component's top-level custom section that holds a JSON array of its CRDs.
pub const CRDS_SECTION: &str = "phasegate:crds";

#[derive(Clone, Debug)]
pub struct BuiltPlugin {
    /// The component, not compressed, with the CRDs inside.
    pub component: Vec<u8>,
    pub crds: Vec<Value>,
}

impl BuiltPlugin {
    pub(super) fn new(component: Vec<u8>) -> Self {
        Self { component, crds: Vec::new() }
    }

    /// Puts a JSON array of CRDs into the component.
    pub(super) fn add_crds(&mut self, json: &str) -> serde_json::Result<()> {
        self.crds = serde_json::from_str(json)?;
        self.crds.iter_mut().for_each(Value::sort_all_objects);
        if !self.crds.is_empty() {
            append_section(&mut self.component, CRDS_SECTION, Value::from(self.crds.clone()).to_string().as_bytes());
        }
        Ok(())
    }
}

/// Adds a custom section, which changes nothing that the component does.
pub fn append_section(component: &mut Vec<u8>, name: &str, data: &[u8]) {
    let body = [&leb128(name.len()), name.as_bytes(), data].concat();
    component.push(0);
    component.extend(leb128(body.len()));
    component.extend(body);
}

fn leb128(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_custom_section_has_its_length_and_name_in_front() {
        let mut component = Vec::new();
        append_section(&mut component, "ab", &[7; 200]);
        assert_eq!((&component[..7], component.len()), (&[0, 0xCB, 0x01, 2, b'a', b'b', 7][..], 206));
    }
}
