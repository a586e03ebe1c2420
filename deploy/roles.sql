-- Run once by a superuser, with psql. None of these roles can bypass row-level security.
\getenv owner_password OWNER_PASSWORD
\getenv web_password WEB_PASSWORD
CREATE ROLE tradehelm_owner LOGIN PASSWORD :'owner_password';
CREATE ROLE tradehelm_app NOLOGIN;
CREATE ROLE tradehelm_web LOGIN PASSWORD :'web_password' IN ROLE tradehelm_app;
CREATE DATABASE tradehelm OWNER tradehelm_owner;
\connect tradehelm
CREATE EXTENSION vector;
