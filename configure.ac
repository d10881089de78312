AC_PREREQ([2.71])
AC_INIT([brokercat], [1.0.0])
AC_CONFIG_SRCDIR([src/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
    #if __GNUC__ < 16 && __clang_major__ < 22
    #error too old
    #endif
    ]])], [], [AC_MSG_ERROR([the code is C23, and needs GCC 16 or Clang 22; name one with CC=])])
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_CHECK_TOOL([READELF], [readelf])
PKG_PROG_PKG_CONFIG

PKG_CHECK_MODULES([CORE],
    [libcurl openssl >= 3.0 jansson libdeflate libisal zlib libzstd snappy liblzma expat])
AC_CHECK_LIB([b64], [base64_decode_block], [], [AC_MSG_ERROR([install libb64-dev])])
AC_CHECK_LIB([bz2], [BZ2_bzDecompress], [], [AC_MSG_ERROR([install libbz2-dev])])
AC_SEARCH_LIBS([floor], [m])
AC_SEARCH_LIBS([dlopen], [dl])

dnl OPTIONAL_LIBRARY(option, VARIABLE, pkg-config modules, what it is for, extra shell condition)
AC_DEFUN([OPTIONAL_LIBRARY], [
    AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [leave out $4])], [], [with_$1=check])
    have_$1=no
    AS_IF([test "$with_$1" != no && $5], [PKG_CHECK_MODULES([$2], [$3], [have_$1=yes], [:])])
    AS_CASE([$with_$1,$have_$1],
        [*,yes], [AC_DEFINE([HAVE_$2], [1], [Build $4.])],
        [yes,no], [AC_MSG_ERROR([--with-$1 needs $3])],
        [AC_MSG_NOTICE([leaving out $4])])
    AM_CONDITIONAL([HAVE_$2], [test "$have_$1" = yes])
])

AC_PATH_PROG([PROTOC_C], [protoc-c])
OPTIONAL_LIBRARY([proton], [PROTON], [libqpid-proton], [Event Hubs and IoT Hub], [true])
OPTIONAL_LIBRARY([grpc], [GRPC], [libnghttp2 libprotobuf-c], [Pub/Sub and Pub/Sub Lite],
    [test -n "$PROTOC_C"])
OPTIONAL_LIBRARY([rdkafka], [RDKAFKA], [rdkafka >= 2.0], [Kafka], [true])

dnl DEFERRED_LIBRARY(NAME, library, linker flags): asks the linker for the name to load it by.
AC_DEFUN([DEFERRED_LIBRARY], [
    other_libs=$LIBS LIBS="-Wl,--no-as-needed $3" soname=
    AC_LINK_IFELSE([AC_LANG_PROGRAM()],
        [soname=$($READELF -d conftest$EXEEXT | grep -o 'lib$2[[-a-z]]*\.so[[.0-9]]*')])
    LIBS=$other_libs
    AS_IF([test -z "$soname"], [AC_MSG_ERROR([cannot find lib$2 as a shared library])])
    AC_DEFINE_UNQUOTED([SONAME_$1], ["$soname"], [The name that lib$2 is loaded by.])
])

DEFERRED_LIBRARY([CURL], [curl], [$CORE_LIBS])
DEFERRED_LIBRARY([CRYPTO], [crypto], [$CORE_LIBS])
DEFERRED_LIBRARY([SSL], [ssl], [$CORE_LIBS])
DEFERRED_LIBRARY([SNAPPY], [snappy], [$CORE_LIBS])
AS_IF([test "$have_proton" = yes], [DEFERRED_LIBRARY([PROTON], [qpid-proton], [$PROTON_LIBS])])
AS_IF([test "$have_rdkafka" = yes], [DEFERRED_LIBRARY([RDKAFKA], [rdkafka], [$RDKAFKA_LIBS])])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
