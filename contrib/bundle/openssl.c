/* Linked into libcurl, to change how its OpenSSL starts. */
#include <openssl/crypto.h>

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*) */
__typeof__(OPENSSL_init_crypto) __real_OPENSSL_init_crypto, __wrap_OPENSSL_init_crypto,
	bundle_skip_init;

/* Takes the place of the call by which libcurl sets up all of OpenSSL. OpenSSL sets up each part on
 * first use anyway, so plain HTTP need not pay for it. */
int bundle_skip_init(uint64_t options, const OPENSSL_INIT_SETTINGS *settings)
{
	(void)options;
	(void)settings;
	return 1;
}

/* The system's openssl.cnf is for another OpenSSL, and may name modules that this one cannot load.
 * Freeing everything at exit would only take time. */
int __wrap_OPENSSL_init_crypto(uint64_t options, const OPENSSL_INIT_SETTINGS *settings)
{
	options &= ~(uint64_t)OPENSSL_INIT_LOAD_CONFIG;
	return __real_OPENSSL_init_crypto(
		options | OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, settings);
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*) */
