//! Keeps a message readable when it quotes a huge value.

/// No message of ours has a line this long by itself.
const MAX_LINE_BYTES: usize = 1500;
const KEPT_AT_EACH_END: usize = 300;

/// Cuts the middle out of each overlong line. Both ends stay, since the place or the advice may follow the value.
pub fn abridge(message: &str) -> String {
    let cut = |line: &str| {
        if line.len() <= MAX_LINE_BYTES {
            return line.to_owned();
        }
        let (head, tail) =
            (line.floor_char_boundary(KEPT_AT_EACH_END), line.floor_char_boundary(line.len() - KEPT_AT_EACH_END));
        format!("{}… ({} more bytes) …{}", &line[..head], tail - head, &line[tail..])
    };
    message.split('\n').map(cut).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_huge_value_is_cut_and_the_words_around_it_stay() {
        let message = super::abridge(&format!("first\ninvalid value {:?} at line 3", "é".repeat(125_000)));
        assert!(message.len() < 700 && message.starts_with("first\ninvalid value") && message.ends_with("at line 3"));
    }
}
