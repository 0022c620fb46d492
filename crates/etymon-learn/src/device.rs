//! Where training runs. Inference always runs on the CPU.

use burn::backend::{Autodiff, Flex};
use burn::tensor::backend::AutodiffBackend;
use etymon_core::{Error, Result};

use crate::kernels::Kernels;

pub type Cpu = Flex;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Device {
    #[default]
    Cpu,
    Cuda,
}

/// Work that is written once for every back end.
pub trait Job {
    type Output;

    fn run<B: AutodiffBackend<InnerBackend: Kernels> + Kernels>(self) -> Result<Self::Output>;
}

impl Device {
    /// Says why the device cannot be used, if it cannot.
    pub fn check(self) -> Result<()> {
        match self {
            Self::Cpu => Ok(()),
            Self::Cuda => probe_cuda().map_err(|cause| Error::new("--device cuda", cause)),
        }
    }

    pub(crate) fn run<J: Job>(self, job: J) -> Result<J::Output> {
        self.check()?;
        match self {
            #[cfg(feature = "cuda")]
            Self::Cuda => job.run::<Autodiff<burn::backend::Cuda>>(),
            _ => job.run::<Autodiff<Cpu>>(),
        }
    }
}

#[cfg(not(feature = "cuda"))]
fn probe_cuda() -> Result<(), &'static str> {
    Err(
        "this program was built without CUDA; build it with `cargo build --release --features cuda`",
    )
}

/// The back end panics where the driver or the run-time compiler is missing.
#[cfg(feature = "cuda")]
fn probe_cuda() -> Result<(), &'static str> {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let sum = std::panic::catch_unwind(|| {
        burn::Tensor::<burn::backend::Cuda, 1>::ones([2], &Default::default()).sum().into_scalar()
    });
    std::panic::set_hook(hook);
    match sum {
        Ok(2.0) => Ok(()),
        _ => Err("no usable GPU: it needs an NVIDIA driver, NVRTC and the CUDA headers"),
    }
}
