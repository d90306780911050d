"""Every file that the package can download, with its address and hash."""

from typing import NamedTuple

__all__ = ["REGISTRY", "RemoteFile"]


class RemoteFile(NamedTuple):
    """Where a file is, and the SHA-256 that it must have."""

    url: str
    sha256: str


_GITHUB = "https://raw.githubusercontent.com"

#: The files that `fetch` knows, by the name that each has in the cache.
REGISTRY: dict[str, RemoteFile] = {
    "hmi_ar11158_continuum.fits": RemoteFile(
        f"{_GITHUB}/mbobra/SHARPs/40b865b0fb0da113668ee2e48f7792a3753a0f54"
        "/files/hmi.sharp_cea_720s.377.20110215_020000_TAI.continuum.fits",
        "9aea5fb88c0e58e7ac4b7c0f9b54219c815c244a00510b6eee9e0fffe6086272",
    ),
    "hmi_ar11158_magnetogram.fits": RemoteFile(
        f"{_GITHUB}/mbobra/SHARPs/40b865b0fb0da113668ee2e48f7792a3753a0f54"
        "/files/hmi.sharp_cea_720s.377.20110215_020000_TAI.magnetogram.fits",
        "db5bf073ba92b3af1c7f54d905b8bdc5a646e7b74b9f88d9ff6b5cb52a392bb3",
    ),
    "hmi_ar11158_br.fits": RemoteFile(
        f"{_GITHUB}/mbobra/SHARPs/40b865b0fb0da113668ee2e48f7792a3753a0f54"
        "/files/hmi.sharp_cea_720s.377.20110215_020000_TAI.Br.fits",
        "7d5a61efad93daba0d4a6d4e92049f4c6017fe50b8fa77be08b63431ccec8e81",
    ),
    "mdi_20020331_continuum.fits": RemoteFile(
        f"{_GITHUB}/softblooper/helioseismology_tutorial/8ae00f8e187d346dd54d44b75a2a156f5eb770ce"
        "/fits/fd_Ic_6h_01d.fits",
        "4774f8a9374b8d963b1e1aba986eee85c82713789a7151071e7be95fa3dc5a7d",
    ),
    "mdi_20020331_magnetogram.fits": RemoteFile(
        f"{_GITHUB}/softblooper/helioseismology_tutorial/8ae00f8e187d346dd54d44b75a2a156f5eb770ce"
        "/fits/fd_M_96m_01.fits",
        "e800433ecdeb40ce31a921f06edaec1598f5854a5e95b7a91faa5430437c1ce0",
    ),
    "dkist_vbi_450nm.fits": RemoteFile(
        f"{_GITHUB}/sunpy/sunkit-image/be1888786e7bf46e04caf20bbc87c759210e9988"
        "/sunkit_image/data/test/dkist_photosphere.fits",
        "437e01cb3157b5c260cefa7d1d5f470901d9d50ca9f5667d8c9d8b3f5d0bd34e",
    ),
    "gst_tio.png": RemoteFile(
        f"{_GITHUB}/yangpeng6/MBPs-dataset/abd59e494d40bc168c366b13cac6286160d8d5c8/4.png",
        "649a166b57de831cafdd2c68a81b19584e4eb5fb7a6a482fed7a31f751e8f102",
    ),
    "sst_quiet_sun.fits": RemoteFile(
        f"{_GITHUB}/aasensio/torchmfbd/cb6e40ea3dfd18dced6a608feafe2d74b14b6e02"
        "/reproducibility/aux/camXX_2019-08-01T08%3A15%3A47_00010_8542_8542_%2B65_lc0.fits",
        "06bc8578c541d716f3f43304fbd2ece45a34823c2d1f304a96b70a21ff8b8150",
    ),
    "sst_sunspot.fits": RemoteFile(
        f"{_GITHUB}/aasensio/torchmfbd/cb6e40ea3dfd18dced6a608feafe2d74b14b6e02"
        "/reproducibility/aux/camXX_2020-07-27T08%3A35%3A09_00000_8542_8542_%2B65_lc0.fits",
        "70388ac20dfd863fcf497093198f6b63b397dd685802510cb95f8cac7c628d25",
    ),
    "20110215SRS.txt": RemoteFile(
        f"{_GITHUB}/mccloska/ml_sunspots/106a9be6b0d451994e4ab9dda13200a4239d2269/data/SRS/2011_SRS/20110215SRS.txt",
        "f1814ba0d03e0bfe0fc868d8627d535dd397b6bc28012bf8730a0df56c3e1047",
    ),
    "20110215events.txt": RemoteFile(
        f"{_GITHUB}/mccloska/ml_sunspots/106a9be6b0d451994e4ab9dda13200a4239d2269"
        "/data/Events/2011_events/20110215events.txt",
        "1c818d44466d9697080b8b05675e5cc007cef30ecccf62934c127eefed93284b",
    ),
    "imagenet_resnet50.safetensors": RemoteFile(
        "https://huggingface.co/timm/resnet50.a1_in1k/resolve/767268603ca0cb0bfe326fa87277f19c419566ef"
        "/model.safetensors",
        "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
    ),
    "imagenet_vit_b16.safetensors": RemoteFile(
        "https://huggingface.co/timm/vit_base_patch16_224.augreg2_in21k_ft_in1k/resolve"
        "/063c6c38a5d8510b2e57df480445e94b231dad2c/model.safetensors",
        "32aa17d6e17b43500f531d5f6dc9bc93e56ed8841b8a75682e1bb295d722405b",
    ),
}
