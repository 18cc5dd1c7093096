"""The SHA-256 of each ranked signal's values. Changing one makes its old results incomparable."""

_BY_SEED = {
    "asteroid 16^3": ("78f5aa2b1d45f70f196d819d20fe56c19ed01fb17ca7f0422f7079b860d1c634",),
    "asteroid 48^3": ("d0ece927965cfde2c3b28bd982bb786e1bfb060e8f2d451d8e5fc2dca17fc0df",),
    "mhd 16^3": (
        "7f0ec018e41ea3150f410c44f6f16f2ca1a74fabaf09624abe2a1b9bcbb762ba",
        "d38e719099922776a009bde31d232ce1fc7cecc6d97ee2db6a42669a60e753c5",
        "f174cd2d1070beb06ad829d02dac11430268aab45d81faab9b5e70d2a4db9186",
        "ea013d344a1da756a6240e2a02af9d8d0caa202c9b2c56a47d9c769eb2675a30",
        "6a217c47b4916b324fbf5fd9a7406117835145c6e4018bd574a165a864e73b21",
        "38aab27211bc5aed339790e58d67420726822747bb497fed1600b9f604ca4042",
    ),
    "mhd 48^3": (
        "5a5f6dc4c89031229ce8a04f133154a1a9b1a016c523975b5dc602a70729f06a",
        "1ecdb8ba603dd82ec6c66811ed7454ffbbedebbb89fd0822a3c433738574ab6d",
        "4c428756e1ee77f8264d901ce98ff5e08d5d66f4e058d92552d0e1e3208896d8",
        "445bcb5f2557354d851a9c053e8356fbec7b32712d7e783a6bef2d102ce78c07",
        "b6ea43e6b5da98405bfac6500bf15211ad5f9f9f01faec0d8b27aaf8f38dc042",
        "35c1413304ef16d4dd5daa82dd4eb8a0e4f52b77e4397e5bce00a16d16fad820",
    ),
    "rt 16^3": (
        "3ff4e31c6d03dc5a5ba774f5b7c74aa0e0742a7deb7b7c18aabfb14cf0ffd223",
        "7a697eb1996d4a5cdc7f49f3c11a05df60ca59cc6c0da7bb51997e82e4d988ae",
        "b726f99c6931e592255f1c018c330e4c1f78cb48ed42d06bbf42b89061acad6c",
        "24d2687c99a8b8063b810384723a4e10b3fee19e3fe38c08a2974258886ad1c9",
        "28b22aada38dc9ce8f6e76e911aa216a3aa24e185b799bd7aef11c2b509aeea7",
        "b8845db6a2035adc3c0226328e500a3b05caa8b128c4df3d6d4c4b3a4e322e72",
    ),
    "rt 48^3": (
        "256eee2c631277237ace6830327c15639128dffe61f640cf091b4ac5b4671978",
        "9738f4a6f1a79aea521da5038c5a40deaa84252c8b1c468340a6870c159f0f36",
        "12588eb67be99e3521b84e6b3e1f3b6b855565ea9452edc08b8929ef76c2deaf",
        "0dbaef2b9c2168a2aca5884a224f2debbd5baaf37b857dbfac48d3b07b72cefc",
        "9bf2a33b638d39775225164754579a5b9974db0845ea8c3cef7ba4bf53afb4df",
        "42325db34c402d0bf5a3f28184781949b0144ace058e427c942a09b6b60021c4",
    ),
    "supernova 16^3": (
        "0278ce5207e516b2b87249e36e346e1d947e080995cbbf9730ddc79c263ae378",
        "741fb77e0caa7a45d0543ab836f439a860eae1fcd657fbbc19086d727df1fc50",
        "4cfdb34d40cdb2d574665af3ecdcd1ba0dc43090eaefd702b833890454fea694",
        "9d8473bf9f7687bc5ad6e91ae7cfe2b5e0ee5bebdc172e6b65c295dca6fdec78",
        "a706a70e32f4ef4c1f405bab06feb1c5e1514d3af2f1ecb149aa411ec137bbde",
        "e83b3ffa33efe9a92b8f7f5398889e9636405a026fc64e553ef86c07a87ba802",
    ),
    "supernova 48^3": (
        "1744f651b8294009e7ba93e7cab0cc87a2416d09fbffd970cfb8214a8c893782",
        "8ef190be1db69388bfcb98ba6dcf32448192a3b2130ed87fd29b9f46ff4bfb56",
        "85f66f7b015aecbca2bd50ad36f4c94d745cc2a2cd6cca5da7b5896dd9874214",
        "b39b7b00aa8583d60a4d7474dee4f9f9c47061aea27536d876183996ba43a161",
        "2d3ac9ecb97aa18e8abbbe3f7a4cb74201a9a97a5ff20f892b350d2d2f5eb7a4",
        "43314ad5bbc8e1f8f8f323876490e9a5b93d9efa825f9e6f7ae7888bde640a65",
    ),
}
PINS = {
    f"built-in {run}, seed {seed}": pin
    for run, pins in _BY_SEED.items()
    for seed, pin in enumerate(pins)
}
