"""The SHA-256 of each ranked signal's values. Changing one makes its old results incomparable."""

PINS = {
    "built-in rt 16^3, seed 0": "3ff4e31c6d03dc5a5ba774f5b7c74aa0e0742a7deb7b7c18aabfb14cf0ffd223",
    "built-in rt 16^3, seed 1": "7a697eb1996d4a5cdc7f49f3c11a05df60ca59cc6c0da7bb51997e82e4d988ae",
    "built-in rt 16^3, seed 2": "b726f99c6931e592255f1c018c330e4c1f78cb48ed42d06bbf42b89061acad6c",
    "built-in rt 16^3, seed 3": "24d2687c99a8b8063b810384723a4e10b3fee19e3fe38c08a2974258886ad1c9",
    "built-in rt 16^3, seed 4": "28b22aada38dc9ce8f6e76e911aa216a3aa24e185b799bd7aef11c2b509aeea7",
    "built-in rt 16^3, seed 5": "b8845db6a2035adc3c0226328e500a3b05caa8b128c4df3d6d4c4b3a4e322e72",
    "built-in rt 48^3, seed 0": "256eee2c631277237ace6830327c15639128dffe61f640cf091b4ac5b4671978",
    "built-in rt 48^3, seed 1": "9738f4a6f1a79aea521da5038c5a40deaa84252c8b1c468340a6870c159f0f36",
    "built-in rt 48^3, seed 2": "12588eb67be99e3521b84e6b3e1f3b6b855565ea9452edc08b8929ef76c2deaf",
    "built-in rt 48^3, seed 3": "0dbaef2b9c2168a2aca5884a224f2debbd5baaf37b857dbfac48d3b07b72cefc",
    "built-in rt 48^3, seed 4": "9bf2a33b638d39775225164754579a5b9974db0845ea8c3cef7ba4bf53afb4df",
    "built-in rt 48^3, seed 5": "42325db34c402d0bf5a3f28184781949b0144ace058e427c942a09b6b60021c4",
}
