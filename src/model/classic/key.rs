//! The names and units of the classic parameters.

use crate::collective::named_enum;
use crate::model::Side;
use crate::{Bandwidth, Error, Result, Time};

const LEAST_UTILISATION: f64 = 1e-6;

named_enum! {
    pub(crate) enum Key as "parameter" {
        DomainAlpha = "domain.alpha",
        DomainBeta = "domain.beta",
        DomainUtilisation = "domain.utilisation" | "domain.utilization",
        NetworkAlpha = "network.alpha",
        NetworkBeta = "network.beta",
        NetworkUtilisation = "network.utilisation" | "network.utilization",
        Overhead = "overhead",
    }
}

impl Key {
    /// α, β and u_r of `side`.
    pub(crate) fn of(side: Side) -> [Self; 3] {
        match side {
            Side::Domain => [Self::DomainAlpha, Self::DomainBeta, Self::DomainUtilisation],
            Side::Network => [Self::NetworkAlpha, Self::NetworkBeta, Self::NetworkUtilisation],
        }
    }

    pub(crate) fn side(self) -> Option<Side> {
        Side::ALL.iter().copied().find(|&side| Self::of(side).contains(&self))
    }

    pub(crate) fn unit(self) -> &'static str {
        match self {
            Self::DomainAlpha | Self::NetworkAlpha | Self::Overhead => "µs",
            Self::DomainBeta | Self::NetworkBeta => "GB/s",
            Self::DomainUtilisation | Self::NetworkUtilisation => "",
        }
    }

    /// Reads `text`, in any fitting unit, as a number of [`Self::unit`].
    pub(crate) fn parse_value(self, text: &str) -> Result<f64> {
        match self {
            Self::DomainAlpha | Self::NetworkAlpha | Self::Overhead => {
                text.parse().map(Time::as_micros)
            }
            Self::DomainBeta => {
                Bandwidth::parse_explicit(text).map(Bandwidth::as_gigabytes_per_second)
            }
            Self::NetworkBeta => text.parse().map(Bandwidth::as_gigabytes_per_second),
            Self::DomainUtilisation | Self::NetworkUtilisation => parse_utilisation(text),
        }
        .map_err(|error| error.about(self))
    }
}

fn parse_utilisation(text: &str) -> Result<f64> {
    let share = text.trim().parse().ok();
    share.filter(|share| (LEAST_UTILISATION..=1.0).contains(share)).ok_or_else(|| {
        Error::new(
            format!("`{text}` is not a share of the rate"),
            "give a number above 0 and up to 1",
        )
    })
}
