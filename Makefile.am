AM_CPPFLAGS = -include config.h -I$(srcdir)/src -Isrc \
	$(CORE_CFLAGS) $(PROTON_CFLAGS) $(GRPC_CFLAGS) $(RDKAFKA_CFLAGS)
AM_CFLAGS = -std=gnu23 -pthread -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wvla \
	-Wmissing-prototypes
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libbrokercat.a $(CORE_LIBS) $(PROTON_LIBS) $(GRPC_LIBS) $(RDKAFKA_LIBS)

bin_PROGRAMS = brokercat
brokercat_SOURCES = src/main.c

# Everything but main, so that the unit tests and the fuzzers link the same code.
noinst_LIBRARIES = libbrokercat.a
libbrokercat_a_SOURCES =
nodist_libbrokercat_a_SOURCES =

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = .ci .clang-format .clang-tidy .flake8 docs scripts

bashdir = $(datadir)/bash-completion/completions
bash_DATA = scripts/completion/brokercat
zshdir = $(datadir)/zsh/site-functions
zsh_DATA = scripts/completion/_brokercat
fishdir = $(datadir)/fish/vendor_completions.d
fish_DATA = scripts/completion/brokercat.fish

dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

include src/local.mk
include man/local.mk
include tests/local.mk
