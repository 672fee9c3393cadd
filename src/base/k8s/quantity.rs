//! Amounts of a resource, such as `700m` and `1Gi`.

use std::fmt;
use std::str::FromStr;

use crate::base::diagnostic::{Code, Problem, quoted};

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [(&str, i32); 10] = [
    ("n", -9),
    ("u", -6),
    ("m", -3),
    ("", 0),
    ("k", 3),
    ("M", 6),
    ("G", 9),
    ("T", 12),
    ("P", 15),
    ("E", 18),
];

/// A Kubernetes quantity. Two are equal if their values are, however they were written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quantity {
    thousandths: i128,
}

impl Quantity {
    pub const ZERO: Self = Self::thousandths(0);

    pub const fn thousandths(thousandths: i128) -> Self {
        Self { thousandths }
    }

    pub const fn whole(units: i128) -> Self {
        Self::thousandths(units.saturating_mul(1000))
    }

    /// Parses a quantity as Kubernetes does, rounding up to a thousandth.
    pub fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = unsigned
            .find(|each: char| !each.is_ascii_digit() && each != '.')
            .unwrap_or(unsigned.len());
        let (number, suffix) = unsigned.split_at(end);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut amount: u128 = [whole, fraction].concat().parse().ok()?;
        let mut exponent = 3 - i32::try_from(fraction.len()).ok()?;
        if let Some(position) = BINARY.iter().position(|each| *each == suffix) {
            amount = amount.checked_mul(1024 << (10 * position))?;
        } else if let Some((_, power)) = DECIMAL.iter().find(|(each, _)| *each == suffix) {
            exponent += power;
        } else {
            exponent = exponent.checked_add(suffix.strip_prefix(['e', 'E'])?.parse().ok()?)?;
        }
        let scale = 10_u128.checked_pow(exponent.unsigned_abs())?;
        let thousandths = if exponent < 0 {
            amount.div_ceil(scale)
        } else {
            amount.checked_mul(scale)?
        };
        let thousandths = i128::try_from(thousandths)
            .ok()
            .filter(|each| each / 1000 <= i64::MAX.into())?;
        Some(Self::thousandths(if text.starts_with('-') {
            -thousandths
        } else {
            thousandths
        }))
    }

    pub fn is_whole(self) -> bool {
        self.thousandths % 1000 == 0
    }

    pub fn units(self) -> i128 {
        self.thousandths / 1000
    }

    pub fn plus(self, other: Self) -> Self {
        Self::thousandths(self.thousandths.saturating_add(other.thousandths))
    }

    pub fn minus(self, other: Self) -> Self {
        Self::thousandths(self.thousandths.saturating_sub(other.thousandths))
    }

    /// Returns a percentage of the quantity, rounded through a 32-bit float as in the kubelet.
    #[expect(clippy::cast_precision_loss, clippy::cast_possible_truncation)]
    pub fn percent(self, percentage: f32) -> Self {
        Self::whole((self.units() as f64 * f64::from(percentage / 100.0)) as i128)
    }
}

/// Parses a quantity that a node can have, which is never negative.
impl FromStr for Quantity {
    type Err = Problem;

    fn from_str(text: &str) -> Result<Self, Problem> {
        Self::parse(text)
            .filter(|quantity| *quantity >= Self::ZERO)
            .ok_or_else(|| {
                let help = "write a number, or one with a suffix such as `500m`, `512Mi` or `2Gi`";
                Problem::new(
                    Code::InvalidResource,
                    format!("{} is not an amount", quoted(text)),
                    help,
                )
            })
    }
}

/// Writes the quantity with the largest binary suffix that keeps it exact.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.is_whole() {
            return write!(f, "{}m", self.thousandths);
        }
        let (mut units, mut suffix) = (self.units(), "");
        for larger in BINARY {
            if units == 0 || units % 1024 != 0 {
                break;
            }
            (units, suffix) = (units / 1024, larger);
        }
        write!(f, "{units}{suffix}")
    }
}

#[test]
fn each_form_has_its_value() {
    let forms = [
        ("0.7", "700m"),
        ("1.5Gi", "1536Mi"),
        ("1e3", "1000"),
        ("1E", "976562500000000Ki"),
        (".1m", "1m"),
        ("+2.", "2"),
    ];
    for (text, shown) in forms {
        assert_eq!(
            Quantity::parse(text)
                .map(|quantity| quantity.to_string())
                .as_deref(),
            Some(shown),
            "{text}"
        );
    }
    for text in [
        "", "Gi", "1GB", "1gi", "1K", "1 Gi", "1.2.3", "1e", "1e99", "9Ei", "--1",
    ] {
        assert_eq!(Quantity::parse(text), None, "{text}");
    }
}
